"""Types what a refusal says to type. Every refusal that a test meets comes through here."""

import re

# What the user would know, and the advice leaves open. The least that any object has.
LEAST = {"M": 1, "K": 1, "N": 1, "i": 0, "shape": "1", "dtype": "u8"}


def _with(option):
    def retype(operand, options, found, known):
        text = found.expand(option).format(**known)
        for name in re.findall(r"--\w+", text):
            options = re.sub(rf" {name} \S+", "", options)
        return f"{operand}{options} {_filled(text, known)}"

    return retype


def _as(template):
    return lambda operand, options, found, known: (
        _filled(found.expand(template), known).format(operand=operand, **known) + options
    )


def _replacing(new, old=None):
    """With no pattern for the old text, that is what the advice names first."""

    def retype(operand, options, found, known):
        pattern = old or rf"(?<![\w.]){re.escape(found[1])}(?![\w(])"
        return re.sub(pattern, lambda each: found.expand(new).format(each[0], **known), operand) + options

    return retype


def _picking(operand, options, found, known):
    """In the place of a slice, if one was refused."""
    return re.sub(r"\[[^][]*:[^][]*\]$", "", operand) + f"[{known['i']}]{options}"


def _filled(text, known):
    return re.sub(r"(?<=[ [])[MKN](?=[],]|$)", lambda letter: str(known[letter[0]]), text)


# The first pattern that fits an advice gives each of the ways that it offers.
WAYS = {
    r"view\((.+), shape=\[\.\.\.\]\)$": [_replacing(r"view(\1, shape=[{shape}])")],
    r"view\((.+), dtype=\.\.\.\)$(?<!t, dtype=\.\.\.\))": [_replacing(r"view(\1, dtype={dtype})")],
    r"^(?:give )?--dtype ((?:u|b?float)\d+)": [_with(r"--dtype \1")],
    r"^give --dtype (if|to|i8,) ": [_with("--dtype {dtype}")],
    r"^give --dtype and --shape": [_with("--dtype {dtype} --shape {shape}")],
    r"^give --shape (N[\d,]*), or a slice": [_with(r"--shape \1"), _as("{operand}[:{N}]")],
    r"^give --shape (N[\d,]*), or give": [_with(r"--shape \1")],
    r"^give --shape($|, or a slice)": [_with("--shape {shape}")],
    r"^pick one (element|row|of those pointers) with \[i\]": [_picking],
    r"^pick one of (\[.*?\])": [_replacing(r"\1", r'\["[^"]*"\]$')],
    r"^pick one, as in (.+)": [_as(r"\1")],
    r"^name a tensor inside it, as in ([^,]+)": [_as(r"\1")],
    r"^write (\S+) for that member": [_as(r"\1")],
    r"^write (.+) for the part, or (.+) for what C": [_as(r"\1"), _as(r"\2")],
    r"^write (.+), or (multiply\(.+)": [_as(r"\1"), _as(r"\2")],
    r"^write (transpose\(.+\)), or ": [_as(r"\1")],
    r"^write (.*view\(.+)": [_as(r"\1")],
    r"^write (&.+) before the slice": [_replacing(r"\1", r"&\w+")],
    r"^an array of C takes \[:\]": [_replacing("{0}[:]", r"\b[a-z]\w*(?![\w(\[])")],
}

# Advice that looks as if it could be typed; and that among it which shows only a form, or is about an option.
TYPABLE = re.compile(r"^give --(dtype|shape)|^pick one|^write \S*[([]")
BY_HAND = re.compile(r"^write (\w+\(t, |py:NAME)|in the program")


def ways_out(command, message, **known):
    """The commands that its advice leads to, with the pattern that found them."""
    verb, rest = command.split(" ", 1) if " " in command else (command, "")
    advice = message.split("; ", 1)[1]
    if verb not in ("tensor-print", "tensor-stats"):
        return None, []
    operand, options = re.match(r"(.*?)((?: --[a-z].*)?)$", rest).groups()
    for pattern, ways in WAYS.items():
        if found := re.search(pattern, advice):
            return pattern, [f"{verb} {way(operand, options, found, {**LEAST, **known})}" for way in ways]
    assert BY_HAND.search(advice) or not TYPABLE.search(advice), f"say in advice.py how to follow: {message}"
    return None, []


def follow(debugger, command, message, hops=3):
    """An advice must lead to values, or else to something new that is true of the object."""
    for retyped in ways_out(command, message)[1]:
        reply = debugger.attempt(retyped)
        if not reply["ok"]:
            is_new = hops > 0 and reply["text"] != message
            assert is_new, f"{command}: {message}\n{retyped}: {reply['text']}"
            follow(debugger, retyped, reply["text"], hops - 1)
