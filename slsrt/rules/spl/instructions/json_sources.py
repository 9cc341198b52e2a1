"""Reading the field, and the path in it, that an instruction opens as JSON."""

from slsrt.rules.spl import jsontext
from slsrt.rules.spl.json_members import part_at
from slsrt.rules.spl.json_paths import Form, can_read
from slsrt.rules.spl.pipeline import Pipeline
from slsrt.rules.spl.tokens import Token


def json_source(pipeline: Pipeline, source: Token, steps: jsontext.JsonPath) -> str:
    """Return a variable with the JSON at a path, which is text, `Decoded` or None."""
    program, fields = pipeline.program, pipeline.fields
    document = pipeline.source_text(source, or_decoded=True)
    if not steps or source.text in pipeline.protected:
        return document
    if fields.may_be_decoded(source.text):
        found = f"{program.constant(part_at)}({document}, {program.constant(steps)})"
    elif can_read(steps, Form.JSON) and not program.probe:
        values, reader = fields.json_reader(fields.read(source.text).code, steps)
        place = reader.add(steps, Form.JSON)
        found = f"({values} or {program.constant(reader)}.read_into({values}, {document}))[{place}]"
    else:
        found = f"{program.constant(jsontext.json_at)}({document}, {program.constant(steps)})"
    return program.assign(f"None if {document} is None else {found}")
