#!/usr/bin/env bash
# The runs behind docs/accuracy.md. Finished ones are kept under benchmarks/results/*/runs and not
# repeated, so stop it at any time and start it again to go on.
#
#   benchmarks/accuracy.sh NAME... [-- OPTIONS]     # the options go to every `compare`
#
# A name is one of those below. The real logs are read from $STCHGAT_DATA/logs.
set -euo pipefail
names=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do names+=("$1") && shift; done
common=(--data_path=../../dataset --threads=1 "${@:2}")
cd "$(dirname "$0")/results"

compare() { stchgat compare --dataset "$1" --output "$1" --models "${@:2}" "${common[@]}"; }
prepare() {
  [ -d "../../dataset/$1" ] ||
    stchgat prepare "$STCHGAT_DATA/logs/$1".* --name "$1" --data_path=../../dataset
}

for name in "${names[@]}"; do
  case $name in
    diginetica | yoochoose1_64 | tmall) compare "$name" STCHGAT --seeds 3 ;;
    globo-five-days) prepare "$name" && compare "$name" STCHGAT ;;
    retailrocket-week | yoochoose-week)
      prepare "$name" && compare "$name" STCHGAT,GRU4Rec+recipe+rerank,STAN,VSKNN ;;
    *) echo "There is no benchmark '$name'." >&2 && exit 2 ;;
  esac
done
