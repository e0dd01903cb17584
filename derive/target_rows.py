"""The table of targets, for a loader that must choose packs without the tool."""

from buildcfg.inputs.targets import TARGETS
from derive import NOTICE


def files() -> dict[str, str]:
    rows = "".join(f'    "{name}": "{" ".join(t.runs_on)}",\n' for name, t in TARGETS.items())
    text = f'''"""{NOTICE}"""

# The chips that can load each target's code.
RUNS_ON = {{
{rows}}}
'''
    return {"library/python/ck_kernels/_install/target_rows.py": text}
