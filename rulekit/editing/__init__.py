"""What an editor needs to know of a text. The language `server` and the `workbench` are thin layers on it."""
