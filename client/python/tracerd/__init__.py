"""A client for tracerd: adds probes and iterates over their events, blocking or with asyncio."""

from tracerd._aggregates import Aggregate, Series, Statistics
from tracerd._asyncio import AsyncClient, AsyncStream
from tracerd._blocking import Client, Stream
from tracerd._connection import Error, Tls
from tracerd._counters import Count, Counting, Counts, Reading, Sampling
from tracerd._messages import Event, Frame, Gap, Lost, Message, Notice, Summary, Value
from tracerd._requests import aggregation
from tracerd._requests import subscribe as subscription

__all__ = ["AsyncClient", "AsyncStream", "Client", "Error", "Event", "Frame", "Gap", "Lost",
           "Message", "Notice", "Stream", "Summary", "Tls", "Value"]
__all__ += ["Count", "Counting", "Counts", "Reading", "Sampling"]
__all__ += ["Aggregate", "Series", "Statistics", "aggregation", "subscription"]
