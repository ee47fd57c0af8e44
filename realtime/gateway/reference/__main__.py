"""Writes the generated files into the current checkout."""

from pathlib import Path

from realtime.gateway.reference.documents import generated_files

for path, text in generated_files().items():
    Path(path).write_text(text, encoding="utf-8")
