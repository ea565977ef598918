"""The facts that reports and plots show, apart from how they look."""
