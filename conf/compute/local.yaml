backend: local
jobs: null # all cores
