enabled: true
uri: null # MLFLOW_TRACKING_URI, or else ./mlflow.db
experiment: null # the cohort's name
upload_rows: false # let a server have predictions, and the models that hold training rows
