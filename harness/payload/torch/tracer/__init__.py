"""Run torch-npu on the recording runtime."""
