"""Runs the library's own benchmark on stores that are started for it."""

from examples.coupons import benchmark
from tests.load.bench.report import Report
from tests.support.servers import PostgresServer, RedisServer


async def measure(report: Report):
    with PostgresServer() as postgres, RedisServer() as redis:
        figures = await benchmark.measure(postgres.url(), redis.url)
    report.table("The library's strong read", benchmark.COLUMNS, figures)
