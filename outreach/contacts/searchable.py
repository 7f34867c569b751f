"""A search column and the trigram indexes that make substring search fast."""

import re
import unicodedata
from typing import Any

from django.db import models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.backends.ddl_references import Statement
from django.db.models import Q

_ACCENTS = re.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    """Remove case and accents, because SQLite and PostgreSQL compare them differently."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())


def is_short(word: str) -> bool:
    """Return whether the word is too short for a trigram index.

    Only ASCII words count, because in some scripts two characters are a whole name.
    """
    return len(word) < 3 and word.isascii() and word.isalnum()


def holds(field: str, text: str) -> Q:
    """Build a case-insensitive substring filter.

    Short text must match the start of a word, because the index cannot find it anywhere else.
    """
    if is_short(text):
        return Q(**{f"{field}__istartswith": text}) | Q(**{f"{field}__icontains": f" {text}"})
    return Q(**{f"{field}__icontains": text})


class SearchText(models.TextField):
    """A column that stores the model's `SEARCHED` fields, folded. Every save updates it."""

    def pre_save(self, model_instance: Any, add: bool) -> str:
        return fold(" ".join(getattr(model_instance, name) for name in model_instance.SEARCHED))


class SubstringIndex(models.Index):
    """A trigram index on PostgreSQL. SQLite has no substring index and scans the table."""

    def create_sql(
        self,
        model: type[models.Model],
        schema_editor: BaseDatabaseSchemaEditor,
        using: str = "",
        **kwargs: Any,
    ) -> Statement:
        if schema_editor.connection.vendor != "postgresql":
            return Statement("")
        trigrams = models.Index(
            fields=self.fields,
            name=self.name,
            condition=self.condition,
            opclasses=["gin_trgm_ops"] * len(self.fields),
        )
        statement = trigrams.create_sql(model, schema_editor, " USING gin", **kwargs)
        statement.template = f"CREATE EXTENSION IF NOT EXISTS pg_trgm; {statement.template}"
        return statement

    def remove_sql(
        self, model: type[models.Model], schema_editor: BaseDatabaseSchemaEditor, **kwargs: Any
    ) -> str:
        return f"DROP INDEX IF EXISTS {schema_editor.quote_name(self.name)}"


class AnyCaseSubstringIndex(SubstringIndex):
    """A trigram index on upper-cased columns, which `holds` and `mentioning` compare."""

    def create_sql(
        self,
        model: type[models.Model],
        schema_editor: BaseDatabaseSchemaEditor,
        using: str = "",
        **kwargs: Any,
    ) -> Statement:
        statement = super().create_sql(model, schema_editor, using, **kwargs)
        columns = map(schema_editor.quote_name, self.fields)
        upper = ", ".join(f"UPPER({name}::text) gin_trgm_ops" for name in columns)
        statement.template = statement.template.replace("%(columns)s", upper)
        return statement
