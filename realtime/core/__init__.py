"""What every feature builds on: rights, and the declarations of commands, resources and endpoints."""
