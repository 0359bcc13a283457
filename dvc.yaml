# The NKI survival study. pipelines/laboratory/dvc.yaml has the laboratory path.
stages:
  extract:
    desc: All 295 patients and the 70 genes, from the survset package
    cmd: evomarker prepare dataset=nki70 --out data/nki70/extracted.parquet
    deps:
      - conf/config.yaml
      - conf/dataset
      - src/evomarker
    outs:
      - data/nki70/extracted.parquet

  prepare:
    desc: The outcome at the horizon
    cmd: >-
      evomarker prepare --data data/nki70/extracted.parquet
      --horizon ${nki.horizon} dataset.censored=${nki.censored}
      --out data/nki70/cohort.parquet --summary data/nki70/overview.json
    deps:
      - data/nki70/extracted.parquet
      - conf/config.yaml
      - conf/dataset
      - src/evomarker
    outs:
      - data/nki70/cohort.parquet
    metrics:
      - data/nki70/overview.json

  study:
    desc: Boolean GP against the five baselines, over 50 splits
    cmd: >-
      evomarker study experiment=vanneschi2011 dataset.censored=${nki.censored} ${nki.study}
      --data data/nki70/cohort.parquet --publish studies/dvc/nki70
    deps:
      - data/nki70/cohort.parquet
      - conf
      - src/evomarker
    outs:
      - studies/dvc/nki70

metrics:
  - studies/dvc/nki70/metrics.json

plots:
  - Errors by method:
      template: scatter
      x: errors
      y:
        studies/dvc/nki70/results.csv: method
