"""What starts work or talks to people. The parts are wired together here and nowhere else."""
