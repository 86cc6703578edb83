"""A string that remembers the key and the values from which it was made.

This is the part of harness/messages.py that also runs in a sandbox. That module says how to use it.
"""

from __future__ import annotations

import re
from typing import Any, Callable, Dict, Iterable, Iterator

Form = Dict[str, Any]
"""`{"key": ..., "values": {...}}`. A value is a string, another form, or a list of these."""
JOINED = "joined"
TABLE = "messages"
_SURROGATE = re.compile("[\ud800-\udfff]")


class Message(str):
    """An English sentence with its form. String operations give a plain string, with no form."""

    form: Form

    def __str__(self) -> str:
        """Return the message itself, so that `str(error)` keeps the key of an error's message."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return keyed, (self[:], self.form)


def keyed(text: str, form: Form) -> str:
    """Make a message. Text that is not valid Unicode stays plain, since pydantic would refuse it."""
    if _SURROGATE.search(text):
        return text[:]
    made = Message(text)
    made.form = form
    return made


def sentence(_key: str, _english: str, **values: object) -> str:
    """Fill in an English template, and keep its key and its values."""
    texts = {name: str(value) for name, value in values.items()}
    form = {"key": _key, "values": {name: _value(text) for name, text in texts.items()}}
    return keyed(_english.format(**texts), form)


def joined(separator: str, parts: Iterable[object]) -> str:
    """Join messages and other text, as `str.join` does, and keep the keys."""
    texts = [str(part) for part in parts]
    if len(texts) == 1:
        return texts[0]
    if not any(isinstance(text, Message) for text in texts):
        return separator.join(texts)
    values = {"separator": separator, "parts": [_value(text) for text in texts]}
    return keyed(separator.join(texts), {"key": JOINED, "values": values})


def clauses(*parts: object) -> str:
    """Join with semicolons the parts that are not empty."""
    return joined("; ", filter(None, parts))


def labelled(label: object, text: object) -> str:
    """Return `label: text`."""
    return joined(": ", (label, text))


def edited(text: str, edit: Callable[[str], str]) -> str:
    """Apply an edit, such as masking secrets, to a text and to each of its values.

    The key is dropped if a value would keep anything that the edit took out of the text.
    """
    new = edit(text)
    if not isinstance(text, Message):
        return new
    values: list[str] = []

    def edit_value(value: Any) -> Any:
        if isinstance(value, dict):
            return {**value, "values": {n: edit_value(v) for n, v in value["values"].items()}}
        if isinstance(value, list):
            return [edit_value(part) for part in value]
        # Space at the edge of a value is inside the text, where an edit would not strip it.
        values.append(value if value in new else edit(value))
        return values[-1]

    form = edit_value(text.form)
    return keyed(new, form) if new == text or all(v in new for v in values) else new[:]


def forms_in(value: Any) -> dict[str, Form]:
    """Return the form of each message in a JSON value, by its English."""
    return {text[:]: text.form for text in _messages(value)}


def with_forms(value: Any, forms: Any) -> Any:
    """Make each string that `forms` has a message again. Lists and dictionaries are changed in place."""
    if not forms or not isinstance(forms, dict):
        return value
    if isinstance(value, str):
        return keyed(value, forms[value]) if _is_form(forms.get(value)) else value
    if isinstance(value, (dict, list)):
        for place, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(item, str) or item in forms:
                value[place] = with_forms(item, forms)
    return value


def pack(record: Any) -> Any:
    """Prepare a dictionary for `json.dumps`: add the forms of its messages, if it has any."""
    forms = forms_in(record)
    return {**record, TABLE: forms} if forms else record


def unpack(record: Any) -> Any:
    """Undo `pack`. Anything that was not packed is returned as it is."""
    if not isinstance(record, dict) or TABLE not in record:
        return record
    return with_forms({key: record[key] for key in record if key != TABLE}, record[TABLE])


def _value(text: str) -> Any:
    return text.form if isinstance(text, Message) else text


def _messages(value: Any) -> Iterator[Message]:
    if isinstance(value, Message):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) is not str:
                yield from _messages(item)


def _is_form(form: Any) -> bool:
    if not isinstance(form, dict) or form.keys() != {"key", "values"}:
        return False
    if not isinstance(form["key"], str) or not isinstance(form["values"], dict):
        return False
    lists = (value if isinstance(value, list) else [value] for value in form["values"].values())
    return all(isinstance(part, str) or _is_form(part) for parts in lists for part in parts)
