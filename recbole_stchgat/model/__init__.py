"""STC-HGAT: one torch module per part of the method, and `STCHGAT`, which joins them."""
