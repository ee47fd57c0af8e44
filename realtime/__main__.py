from realtime.cli import main

main(prog_name="matinee")
