from kappadesk.cli import main

main(prog_name="kappadesk")
