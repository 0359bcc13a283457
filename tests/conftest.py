import os
import signal

from hypothesis import settings

from evomarker.tracking.store import silence_mlflow

silence_mlflow()
os.environ["DVC_NO_ANALYTICS"] = "1"
for name in ("TRACKING_URI", "EXPERIMENT_NAME", "EXPERIMENT_ID"):
    os.environ.pop(f"MLFLOW_{name}", None)
# A shell starts a background job with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50
)
settings.load_profile("seeded")
