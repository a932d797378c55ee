#!/usr/bin/env bash
# The runs behind docs/accuracy.md. Finished ones are kept in benchmarks/results and not repeated,
# so stop it at any time and start it again to go on, on any machine.
# Arguments go to every command: `--jobs 2`, say, or `--finished-only` to rebuild the reports.
set -euo pipefail
cd "$(dirname "$0")/results"
common=(--data_path=../../dataset --threads=1 "$@")
baselines=GRU4Rec,STAMP,SRGNN,GCEGNN,VSKNN,STAN
reranked=(--GRU4Rec.rerank=true --GCEGNN.rerank=true)

# V-SKNN and STAN have the session-rec benchmark's settings for each data set.
stchgat compare --dataset yoochoose1_64 --output yoochoose1_64 --recipe=true --STCHGAT.seeds=3 \
  --models STCHGAT,$baselines,NARM,SASRec,CORE,FPMC,Pop,SHARE,HIDE,COTREC,HCCF,STAM,TMIGNN \
  --VSKNN.nearest_sessions=1000 --VSKNN.click_weights=logarithmic --VSKNN.decay_power=2 \
  --VSKNN.rarity_weight=2 --STAN.click_decay=1 --STAN.neighbour_decay=1 \
  "${reranked[@]}" --SRGNN.rerank=true "${common[@]}"

stchgat compare --dataset diginetica --output diginetica --recipe=true --STCHGAT.seeds=3 \
  --models STCHGAT,$baselines,SHARE,COTREC "${reranked[@]}" "${common[@]}"

stchgat ablate --dataset yoochoose1_64 --output yoochoose1_64 --stage valid --seeds 3 \
  --sweep max_window=1,2,5 contrastive_weight=0.01,0.1,1.0 spatial_layers=1,2,3 \
  successor_items=0 eras=0 "${common[@]}"
