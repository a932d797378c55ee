# STAM, adapted to sessions. Each node keeps its MAX_ITEM_LIST_LENGTH latest neighbours.
n_layers: 3                  # L.
n_heads: 4                   # Of the self-attention.
weight_decay: 1e-5           # As published for Taobao.
clip_grad_norm: {max_norm: 1} # Likewise.
