"""Turn cells into builds, and builds into Dockerfiles and flag sets."""
