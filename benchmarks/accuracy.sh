#!/usr/bin/env bash
# The runs behind docs/accuracy.md. Finished ones are kept under benchmarks/results/*/runs and not
# repeated, so stop it at any time and start it again to go on.
#
#   benchmarks/accuracy.sh NAME... [-- OPTIONS]     # the options go to every `compare`
#
# A name is a benchmark's, or that of a log in $STCHGAT_DATA/logs. It is run on ids alone or, with a
# + at its end, with all its inputs.
set -euo pipefail
names=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do names+=("$1") && shift; done
common=(--data_path=../../dataset --threads=1 "${@:2}")
cd "$(dirname "$0")/results"

# compare OUTPUT DATASET MODELS OPTIONS...
compare() { stchgat compare --output "$1" --dataset "$2" --models "${@:3}" "${common[@]}"; }
benchmark() { compare "$1" "$1" "STCHGAT,$2" --STCHGAT.seeds=3; }
networks=(STAMP NARM SRGNN SASRec CORE GCEGNN SHARE HIDE COTREC HCCF STAM TMIGNN)
prepare() {
  [ -d "../../dataset/$1" ] ||
    stchgat prepare "$STCHGAT_DATA/logs/$1".* --name "$1" --data_path=../../dataset "${@:2}"
}

for name in "${names[@]}"; do
  data=${name%+}
  case $data in
    globo-five-days) prepare "$data" --context-columns region,device,referrer ;;
    retailrocket-week | yoochoose-week | online-retail-by-day) prepare "$data" ;;
  esac
  case $name in
    diginetica) benchmark "$name" GRU4Rec+recipe+rerank,GCEGNN+recipe+rerank,STAMP+recipe,SRGNN+recipe,STAMP,STAN,VSKNN ;;
    yoochoose1_64) benchmark "$name" "GRU4Rec+recipe+rerank,$(printf '%s+recipe,' "${networks[@]}")STAMP,FPMC,STAN,VSKNN,Pop" ;;
    tmall) benchmark "$name" STAN ;;
    retailrocket) compare "$name" "$data" STCHGAT,STAN ;;
    diginetica+ | tmall+)
      cp "$STCHGAT_DATA/catalogues/$data.csv" ../../dataset/  # so that the report names no home folder
      compare "$name" "$data" STCHGAT --catalogue "../../dataset/$data.csv" ;;
    retailrocket-week) compare "$name" "$data" STCHGAT,GRU4Rec+recipe+rerank,STAN,VSKNN --ids_only=true ;;
    *+) compare "$name" "$data" STCHGAT ;;
    *) compare "$name" "$data" STCHGAT --ids_only=true ;;
  esac
done
