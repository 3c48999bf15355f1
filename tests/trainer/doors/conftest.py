from local_doors import doors  # noqa: F401
