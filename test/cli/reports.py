"""Made-up incidents, and the checks that the tests of reports share."""
import copy
import json

from harness import CommandTest, validate

FORMATS = "text", "json", "markdown", "junit", "sarif", "html"
UPSTREAM = {"url": "https://github.com/eclipse-openj9/openj9/issues/10541", "fixed_in": "0.24.0", "applies": True}


def validate_report(report):
    return validate(report, "report")


def native(module, offset, symbol=None, within=0, trust="log"):
    owner = "system" if module.startswith("libc.") else "jdk" if module.startswith("libj9") else "third-party"
    return {"module": module, "module_offset": hex(offset), "owner": owner, "symbol": symbol,
            "symbol_offset": hex(within) if symbol else None, "trust": trust}


def java(name, mode="interpreted", line=None):
    owner, method = name.rsplit(".", 1)
    return {"class": owner, "method": method, "mode": mode, "line": line}


def finding(name, role="cause", **members):
    return {"id": name, "role": role, "confidence": "likely", "summary": f"The summary of {name}.", **members}


def incident(source, kind, findings=(), vm=None, path=None, **failure):
    return {"sources": [{"path": path or source, "kind": source}], "diagnostics": [], "vm": vm or {},
            "failure": {"kind": kind, **failure}, "findings": list(findings)}


def crash(source, *frames, signal="SIGSEGV", build_id=None, **members):
    """A signal at the first of the native frames."""
    top = frames[0]
    members.setdefault("vm", {"libraries": [{"name": top["module"], "build_id": build_id}] if build_id else []})
    return incident(source, "signal", signal=signal, module=top["module"], module_offset=top["module_offset"],
                    module_owner=top["owner"], native_stack=list(frames), **members)


def assertion(source, file, line, condition, kind="assertion", **members):
    return incident(source, kind, assertion={"file": file, "line": line, "condition": condition}, **members)


def full_incident(name="worker"):
    """Uses every part of a report, with `name` wherever a dump's own text can appear."""
    frames = [native("libj9gc29.so", 0x1d9c3a, f"MM_Scan<{name}>::run()", 0x14, "context"),
              {**native(f"lib{name}.so", 0x11f5, trust="cfi"), "cycle": {"length": 2, "repeats": 600}},
              native("libj9vm29.so", 0x400, "dispatch", 4, "cfi"), native("libc.so.6", 0x891f5, trust="scan")]
    cause = finding("gc-null-class-object", upstream=UPSTREAM, summary=f"{name} has no class object.", culprit=name,
                    evidence=[name, f"rbx holds {name}"],
                    advice=[f"{name} should go.", "If you cannot upgrade to a release that has the fix, then start "
                            "it with `java -Xjit:exclude={demo/Shop.tax*} -Xshareclasses:none -jar shop.jar` for now."])
    made = crash("core", *frames, path=f"dumps/{name}", findings=[cause, finding("java-deadlock", "observation")],
                 vm={"release": "0.15.1", "java_version": 12, "arch": "x86-64", "options": [name, "-Xmx64m"]},
                 fault_address="0x18", access="read", thread={"name": name}, messages=[name],
                 java_stack=[java(f"{name}.run", "compiled", 66), java("demo/Shop.main", line=7)],
                 registers=[{"name": "rbx", "value": "0x1000", "description": name}, {"name": "rax", "value": "0x0"}],
                 fault_code=[{"address": "0x1000", "bytes": "488b00", "text": "mov rax, [rax]", "note": name,
                              "current": True}],
                 last_events=[{"time": "13:45:39.851", "id": "j9mm.1", "text": name}])
    made["diagnostics"] = [{"code": "no-symbols", "message": name, "damage": False}]
    made["deadlocks"] = [{"steps": [{"thread": thread, "lock": f"java/lang/Object@0x{index}0", "how": "monitor"}
                                    for index, thread in enumerate((name, "billing", "auditing"), 1)]}]
    made["retainers"] = [{"label": name, "retained_bytes": 3 << 20}, {"label": "loader", "retained_bytes": 1 << 20},
                         {"label": "table", "retained_bytes": 2 << 20, "parent": 0}]
    return made


class ReportTest(CommandTest):
    def save(self, *incidents, **members):
        """Writes a report under a new name, and returns its path."""
        path = self.scratch / f"report-{len(list(self.scratch.iterdir()))}.json"
        path.write_text(json.dumps({"schema_version": 1, "incidents": copy.deepcopy(incidents), **members}))
        return path

    def merge(self, *incidents, options=()):
        return validate_report(self.query("merge", self.save(*incidents), *options))

    def render(self, form, *incidents, options=(), status=0):
        return self.run_program("merge", self.save(*incidents), "--format", form, *options, status=status).stdout
