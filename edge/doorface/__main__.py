from doorface.cli import main

main(prog_name="doorface")
