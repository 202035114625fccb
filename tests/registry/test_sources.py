from pplbench.registry.code import CodeIndex


def test_a_program_s_sources_hold_all_its_files_and_no_others(tmp_path):
    files = {
        "mine.py": 'source = Path(__file__).parent / "stan" / "main.stan"',
        "mine.bug": "",
        "stan/main.stan": '#include "../parts/a b.stan"\n// #include unused.stan',
        "parts/a b.stan": "#include <c.stanfunctions>\n#include ../../outside.stan",
        "parts/c.stanfunctions": "#include ../stan/main.stan",
        "../outside.stan": "",
    }
    for name, text in (files | {"stan/unused.stan": ""}).items():
        (file := tmp_path / "plugin" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    index = CodeIndex()
    assert index.sources(index.adopt(tmp_path / "plugin/mine.py")).keys() == files.keys()
