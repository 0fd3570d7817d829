"""What did we know of a company's revenue, and when? In cells, which editors run like a notebook:

emberline sec fetch AAPL && python examples/analyst.py ./sec AAPL
"""

# %% Build a brain from the download. A second run adds nothing.
import sys

import polars as pl

from emberline import Brain

download, company = sys.argv[1:] or ("./sec", "AAPL")
brain = Brain(name="research", embedding_model="none")
brain.sec.build(download)

# %% Annual revenue as it stood on two dates: neither panel has any later knowledge.
early, late = (brain.sec.panel("revenue", as_of=day, companies=company) for day in ("2009-12-31", "2010-06-30"))
compared = early.join(late, on="period_end", suffix="_later").select("period_end", "value", "value_later")
for period_end, before, after in compared.filter(pl.col("value") != pl.col("value_later")).rows():
    print(f"Year to {period_end:%Y-%m-%d}: {before:,.0f} became {after:,.0f}")

# %% The filings behind each change.
print(brain.sec.restatements(company, metric="revenue").head())

# %% The tables are plain LanceDB, for any other question.
filings = pl.DataFrame(brain.table("filings").to_arrow())
print(filings.group_by("form").len().sort("len", descending=True))
