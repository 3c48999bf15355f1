"""The commands of `doorface-train`: they parse arguments, call one function and print its result."""
