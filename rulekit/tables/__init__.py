"""Reading and writing tables as users really save them."""
