"""Write config.yaml and config.schema.yaml from `morphovote.config`. `make format` runs it."""

from pathlib import Path

import yaml

from morphovote.config import Config, Section

HEADER = """\
# The defaults, generated from morphovote/config.py. Your own file needs only the keys you change:
#   morphovote run --cores 4 --configfile my-study.yaml
# Paths are relative to the working directory.

"""


def format_section(section, indent=""):
    for name, field in section.model_fields.items():
        comment = f" # {field.description}" if field.description else ""
        if isinstance(field.default, Section):
            yield f"\n{name}:{comment}"
            yield from format_section(type(field.default), "  ")
        else:
            value = yaml.safe_dump([field.default], default_flow_style=True, width=200).strip()
            yield f"{indent}{name}: {value[1:-1]}{comment}"


def render_files():
    """Return each file's content, by its path."""
    directory, schema = Path(__file__).parent, Config.model_json_schema()
    return {
        directory / "config.yaml": HEADER + "\n".join(format_section(Config)) + "\n",
        directory / "config.schema.yaml": "# Generated from morphovote/config.py, for editors.\n"
        + yaml.safe_dump(schema, default_flow_style=None, sort_keys=False, width=100),
    }


if __name__ == "__main__":
    for path, content in render_files().items():
        path.write_text(content, encoding="utf-8")
