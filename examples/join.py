"""Each order with its customer's name: python join.py data/orders.csv data/customers.csv"""

import sys

import fastmr as fm


def order(row):
    yield row["customer"], (row["item"], row["price"])


orders = fm.Job(order, reader=fm.Csv()).run(sys.argv[1])
names = fm.Job(fm.Fields(key="id", value="name")).run(sys.argv[2])
fm.join(orders, names, how="left").write("-")
