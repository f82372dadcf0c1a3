"""The private names of ipywidgets that the kit uses. A test fails clearly if one of them goes."""

import ipywidgets


def forget_click_handlers(button: ipywidgets.Button) -> None:
    """The public way removes one handler at a time, and needs to be told which."""
    button._click_handlers.callbacks.clear()
