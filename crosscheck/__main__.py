from crosscheck.handlers.cli import app

app(prog_name="crosscheck")
