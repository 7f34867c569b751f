"""Stops an edit form from overwriting what has changed since its page was opened.

The page carries a digest of each value that it showed. If a stored value has changed since, the
form is not saved. It comes back with what the person typed, and with the newer values in the fields
that they left alone, so saving again is safe. A POST without the digests is saved as it is.
"""

import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, QueryDict
from django.utils.html import strip_tags
from django.utils.text import Truncator

from outreach.accounts.ids import digest_of
from outreach.errors import Conflict
from sendsets.submissions.edit_lock import SHOWN_FIELD, STATE_FIELD
from sendsets.submissions.repeats import PREVIEWS

CHANGED = "Nothing was saved, because this has changed since you opened it."
TRY_AGAIN = "What you typed is still here. Check it, then save again."

Posted = dict[str, list[str]]


class GuardsEdits(forms.BaseForm):
    """A mixin for a form whose initial values are the stored ones, on a POST too.

    `{% csrf_token %}` finds the form in the template's context and renders the digests.
    """

    def shown_values(self) -> str:
        digests = self._is_preview() and self._shown_before()
        digests = digests or {field.name: _digest(_stored(field)) for field in self._guarded()}
        return json.dumps({self._name(): digests}, separators=(",", ":"))

    def full_clean(self) -> None:
        if not (self.is_bound and isinstance(self.data, QueryDict)) or self._is_preview():
            return super().full_clean()
        self.data = data = self.data.copy()
        changes = self._take_in_changes(data)
        super().full_clean()
        if changes:
            self.add_error(None, ValidationError([CHANGED, *filter(None, changes), TRY_AGAIN]))
        # If the page is shown again, a hidden version must be the new one, or no save could pass.
        for field in self.hidden_fields():
            _put(data, _stored(field))
        return None

    def _take_in_changes(self, data: QueryDict) -> list[str]:
        """Put newer values in the fields that were left alone, and describe each change."""
        changes, shown = [], self._shown_before()
        for field in self._guarded() if shown else ():
            stored = _stored(field)
            now, sent = _digest(stored), _digest({name: data.getlist(name) for name in stored})
            before = shown.get(field.name, _digest({}))
            if now in (before, sent):
                continue
            if sent == before:
                _put(data, stored)
            ending = "" if sent == before else " Saving again replaces that with yours."
            changes.append("" if field.is_hidden else f"{field.label}: {_now_is(field)}.{ending}")
        for name in sorted(shown.keys() - self.fields.keys()):
            typed = data.getlist(self.add_prefix(name))
            if any(typed) and _digest({name: typed}) != shown[name]:
                changes.append(f"The field {name} is gone. You had entered “{', '.join(typed)}”.")
        return changes

    def _guarded(self) -> list[forms.BoundField]:
        return [self[name] for name, field in self.fields.items() if not field.disabled]

    def _is_preview(self) -> bool:
        return bool(PREVIEWS & self.data.keys())

    def _name(self) -> str:
        return type(self).__name__ + (self.prefix or "")

    def _shown_before(self) -> dict[str, Any]:
        for text in self.data.getlist(SHOWN_FIELD) if isinstance(self.data, QueryDict) else ():
            try:
                return dict(json.loads(text)[self._name()])
            except (ValueError, LookupError, TypeError, RecursionError):
                continue  # It belongs to another form on the page.
        return {}


def state_digest(state: object) -> str:
    return digest_of(str(state))[:12]


def require_state(request: HttpRequest, state: object) -> None:
    """Guard a button that has no Django form. Its page renders `{% shown_state … %}` beside it."""
    if request.POST.get(STATE_FIELD) not in (None, state_digest(state)):
        raise Conflict(CHANGED, "Read it as it is now, then decide again.")


def _stored(field: forms.BoundField) -> Posted:
    """Return what a browser sends for this field if it shows the stored value."""
    return _posted(field.html_name, _widget(field), field.field.prepare_value(field.initial))


def _widget(field: forms.BoundField) -> forms.Widget:
    widget: forms.Widget = field.field.widget
    return getattr(widget, "widget", widget)  # Django admin wraps the widgets of relations.


def _posted(name: str, widget: forms.Widget, value: Any) -> Posted:
    if isinstance(widget, forms.MultiWidget):
        parts = zip(widget.widgets, widget.decompress(value) or (), strict=False)
        return {
            f"{name}_{number}": _posted(name, part, each)[name]
            for number, (part, each) in enumerate(parts)
        }
    if isinstance(widget, forms.CheckboxInput):
        return {name: ["on"] if value else []}
    shown: Any = widget.format_value(value)
    return {name: shown if isinstance(shown, list) else [str(shown or "")]}


def _digest(posted: Posted) -> str:
    """Browsers change line endings and the order of choices. Neither counts as an edit."""
    texts = (text.strip().splitlines() for texts in posted.values() for text in texts)
    return digest_of(sorted(filter(None, texts)))[:12]


def _put(data: QueryDict, posted: Posted) -> None:
    for name, texts in posted.items():
        if texts:
            data.setlist(name, texts)
        else:
            data.pop(name, None)


def _now_is(field: forms.BoundField) -> str:
    widget = _widget(field)
    if isinstance(widget, forms.CheckboxInput):
        return "now ticked" if field.initial else "now unticked"
    labels = {str(key): strip_tags(label) for key, label in getattr(widget, "choices", ())}
    texts = [labels.get(text, text) for texts in _stored(field).values() for text in texts if text]
    return f"now “{Truncator(', '.join(texts)).chars(2000)}”" if texts else "now empty"
