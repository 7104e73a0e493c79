"""The link watch in the server: its readings, its durable holds, and acting on them."""
