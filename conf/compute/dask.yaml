backend: dask
address: null # a running scheduler, such as tcp://127.0.0.1:8786; otherwise one starts on loopback
jobs: null # workers of that local cluster; all cores
