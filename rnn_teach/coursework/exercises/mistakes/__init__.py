"""The mistakes that each check can name: the advice, and the edits that plant each one."""
