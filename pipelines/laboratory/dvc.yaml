# From a laboratory export to Winkler's study, with a branch for each cancer type:
#   dvc repro pipelines/laboratory/dvc.yaml
vars:
  - ../../params.yaml

stages:
  synthesise:
    desc: A made-up export, for use until params.yaml names a real one
    wdir: ../..
    cmd: evomarker prepare --write-synthetic data/synthetic --seed ${laboratory.synthetic_seed}
    deps:
      - conf/config.yaml
      - conf/dataset
      - src/evomarker/data
    outs:
      - data/synthetic

  assemble:
    foreach: &cancers [breast, melanoma, respiratory]
    do:
      wdir: ../..
      cmd: >-
        evomarker prepare dataset=${item} ${laboratory.prepare} --data "${laboratory.results}"
        --diagnoses "${laboratory.diagnoses}" --patients "${laboratory.patients}"
        --out data/laboratory/${item}.parquet --summary data/laboratory/${item}.json
      deps:
        - ${laboratory.results}
        - ${laboratory.diagnoses}
        - ${laboratory.patients}
        - conf/config.yaml
        - conf/dataset
        - src/evomarker
      outs:
        # Patients' rows. Remove `cache: false` where the remote may hold them.
        - data/laboratory/${item}.parquet:
            cache: false
      metrics:
        - data/laboratory/${item}.json

  study:
    foreach: *cancers
    do:
      wdir: ../..
      cmd: >-
        evomarker study experiment=winkler2011 ${laboratory.study}
        --data data/laboratory/${item}.parquet --publish studies/dvc/${item}
      deps:
        - data/laboratory/${item}.parquet
        - conf
        - src/evomarker
      outs:
        - studies/dvc/${item}

metrics:
  - ../../studies/dvc/breast/metrics.json
  - ../../studies/dvc/melanoma/metrics.json
  - ../../studies/dvc/respiratory/metrics.json
