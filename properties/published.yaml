# Published Hit@20 and MRR@20 in %, which a report shows beside its own figures.
# A benchmark is recognised by its numbers of training and test prefixes.

Diginetica:                  # The standard split.
  prefixes: [719470, 60858]
  figures:
    - [STAMP, 45.64, 14.32, SR-GNN paper]
    - [NARM, 49.70, 16.17, SR-GNN paper]
    - [SR-GNN, 50.73, 17.59, its paper]
    - [STAN, 50.97, 18.48, not verified]
    - [V-SKNN, 52.03, 18.41, "session-rec, own split"]
    - [SHARE, 52.73, 18.05, not verified]
    - [COTREC, 54.18, 19.07, its paper]
    - [GCE-GNN, 54.22, 19.04, its paper]
    - [STC-HGAT, 55.40, 19.01, its paper]
    - [RESTC, 55.93, 19.65, its paper]

Yoochoose 1/64:
  prefixes: [369859, 55898]
  figures:
    - [NARM, 68.32, 28.63, SR-GNN paper]
    - [STAMP, 68.74, 29.67, SR-GNN paper]
    - [STAN, 69.45, 28.74, not verified]
    - [V-SKNN, 69.61, 28.79, "session-rec, own split"]
    - [SR-GNN, 70.57, 30.94, its paper]
    - [SHARE, 71.51, 31.45, not verified]
    - [SGNN-HN, 72.06, 32.61, its paper]
    - [STC-HGAT, 72.12, 31.57, its paper]
    - [GraphFine, 72.64, 31.93, "its paper, other counts"]

Yoochoose 1/4:
  prefixes: [5917746, 55898]
  figures:
    - [STC-HGAT, 72.62, 31.19, its paper]

RetailRocket:                # The split without prefixes of one click.
  prefixes: [433648, 15132]
  figures:
    - [COTREC, 56.17, 29.97, not verified]
    - [RESTC, 57.81, 30.82, not verified]

Tmall:                       # The standard split.
  prefixes: [351268, 25898]
  figures:
    - [RESTC, 42.47, 18.52, not verified]
    - [GraphFine, 48.48, 21.45, not verified]
