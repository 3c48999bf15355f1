"""The daemon and its settings: it wires cameras, store and broker round the pipeline."""
