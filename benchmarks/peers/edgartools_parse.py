"""Facts per second of edgartools' parser, given JSON that is already loaded. It stores nothing."""

import json
import sys
import time
from pathlib import Path

from edgar.entity.parser import EntityFactsParser

facts, seconds = 0, 0.0
for path in sorted(Path(sys.argv[1]).glob("*.json")):
    company = json.loads(path.read_bytes())
    start = time.perf_counter()
    facts += len(EntityFactsParser.parse_company_facts(company))
    seconds += time.perf_counter() - start
print(facts / seconds)
