"""A support service that publishes what it learns. Needs a broker and a worker:

EMBERLINE_BROKERS=localhost:9092 python examples/service.py
"""

import asyncio

from emberline import AsyncProducer

TICKETS = [
    {"number": 101, "opened": "2024-03-01T09:00:00Z", "customer": "Initech", "subject": "Invoices arrive twice"},
    {"number": 102, "opened": "2024-03-04T14:30:00Z", "customer": "Globex", "subject": "Cannot reset a password"},
]


async def main() -> None:
    async with AsyncProducer(brain="support") as events:  # leaving raises if a record was not delivered
        for ticket in TICKETS:
            await events.remember(
                f"{ticket['customer']} reported: {ticket['subject']}",
                id=f"ticket-{ticket['number']}",
                entities=[{"name": ticket["customer"], "type": "org"}],
                type="episodic",
                # With the ticket's own id and time, sending it again after a crash changes nothing.
                event_id=f"ticket-{ticket['number']}-opened",
                at=str(ticket["opened"]),
            )
    print(f"Published {len(TICKETS)} tickets")


if __name__ == "__main__":
    asyncio.run(main())
