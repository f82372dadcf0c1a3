"""How each learning platform names a student's file or folder in its export."""

import re

# The id tells namesakes apart. What follows the match is the name that the student gave the file.
PLATFORMS = {
    "Moodle": re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+_?"),
    "Blackboard": re.compile(r".+?_(?P<name>[^_]+)(?P<id>)_attempt_\d{4}(-\d\d){5}_?"),
    "Brightspace": re.compile(r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (.*?\d [AP]M( - )?)?"),
    "Canvas": re.compile(
        r"(?P<name>[^_]*?[^\W\d_][^_]*)_(?P<late>LATE_|late_)?(?P<id>\d+)_"
        r"((?P<attachment>\d{3,})_|(?=(text|link)\.html$))"
    ),
}


def platform_match(name: str) -> tuple[str, re.Match[str]] | None:
    found = ((platform, pattern.match(name)) for platform, pattern in PLATFORMS.items())
    return next(((platform, match) for platform, match in found if match), None)
