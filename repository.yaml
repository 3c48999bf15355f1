name: doorface
