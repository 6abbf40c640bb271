//! Queries of one partition, and of a sharded one as if it were one.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, VecDeque},
};

use futures::future::try_join_all;
use model::{EventId, Time};
use serde::{Deserialize, de::DeserializeOwned};
use serde_dynamo::AttributeValue;
use serde_json::{Value, json};

use crate::{
    Result, Store,
    dynamo::Values,
    item::{Item, text},
    schema::{Index, SHARDS},
};

/// These sort before and after every character of an id or a name.
const FIRST_CHARACTER: char = '!';
const LAST_CHARACTER: char = '~';
/// A list ends its page once the documents take more than this, so that large records cannot exhaust memory.
const MAX_PAGE_BYTES: usize = 2 * 1024 * 1024;
/// About this many keys fill the megabyte that one request reads. The embedded store loads as many rows as the limit
/// allows before it cuts them to a megabyte, so a higher limit would load the same rows for page after page.
const MOST_COUNTED_IN_A_REQUEST: usize = 10_000;

/// Part of a list. It may be short, or empty, and still have a `next`.
#[derive(Debug, Clone)]
pub struct Page<T, C> {
    pub items: Vec<T>,
    /// Where the next page starts.
    pub next: Option<C>,
}

/// Which part of a list to read, by the ids that it is sorted on.
#[derive(Debug, Clone, Copy)]
pub struct Span<C> {
    /// The lowest id, included.
    low: Option<C>,
    /// The highest id, included.
    high: Option<C>,
    /// The `next` of the page before.
    pub after: Option<C>,
    pub descending: bool,
    pub limit: usize,
}

impl<C> Span<C> {
    pub fn newest(after: Option<C>, limit: usize) -> Self {
        Self { low: None, high: None, after, descending: true, limit }
    }

    pub fn oldest(after: Option<C>, limit: usize) -> Self {
        Self { descending: false, ..Self::newest(after, limit) }
    }

    /// Returns a span with this one's direction and limit, over ids of another kind.
    pub fn in_same_order<D>(&self, after: Option<D>) -> Span<D> {
        Span { descending: self.descending, ..Span::newest(after, self.limit) }
    }

    #[must_use]
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Compares two ids by where they stand in the list, which is not by their size if it descends.
    pub fn order(&self, one: &C, other: &C) -> Ordering
    where
        C: Ord,
    {
        if self.descending { other.cmp(one) } else { one.cmp(other) }
    }

    /// Whether the id stands after the span's cursor.
    pub fn is_ahead(&self, id: &C) -> bool
    where
        C: Ord,
    {
        self.after.as_ref().is_none_or(|after| self.order(id, after).is_gt())
    }

    /// Narrows the span to the ids from `low` to `high`, both included.
    pub(crate) fn bounded(self, low: Option<C>, high: Option<C>) -> Self {
        Self { low, high, ..self }
    }

    /// Turns a span of ids into a span of sort keys, each of which is `prefix` and an id.
    pub(crate) fn keyed(&self, prefix: &str, id: impl Fn(&C) -> String) -> Span<String> {
        let key = |value: &Option<C>| value.as_ref().map(|value| format!("{prefix}{}", id(value)));
        Span {
            low: key(&self.low).or_else(|| Some(format!("{prefix}{FIRST_CHARACTER}"))),
            high: key(&self.high).or_else(|| Some(format!("{prefix}{LAST_CHARACTER}"))),
            after: key(&self.after),
            descending: self.descending,
            limit: self.limit,
        }
    }
}

impl Span<EventId> {
    /// Narrows the span to the events from `first` to `last`, both included.
    #[must_use]
    pub fn between(self, first: EventId, last: Option<EventId>) -> Self {
        Self { low: Some(first), high: last, ..self }
    }

    /// Narrows the span to the events from `since` to `until`, both included.
    #[must_use]
    pub fn during(self, since: Option<Time>, until: Option<Time>) -> Self {
        self.bounded(since.map(EventId::first_at), until.map(EventId::last_at))
    }
}

impl<T, C> Page<T, C> {
    /// Ends the page after `limit` items, if it has more.
    #[must_use]
    pub fn cut(mut self, limit: usize, cursor: impl FnOnce(&T) -> C) -> Self {
        if self.items.len() > limit {
            self.items.truncate(limit);
            self.next = self.items.last().map(cursor);
        }
        self
    }
}

/// What a query read, and whether there may be more.
pub(crate) struct Found {
    pub(crate) items: Vec<Item>,
    pub(crate) more: bool,
}

impl Found {
    /// Returns the cursor of the next page, which is the id in the last item's `attribute`.
    pub(crate) fn next<C>(&self, attribute: &str, parse: fn(&str) -> Option<C>) -> Result<Option<C>> {
        self.items.last().filter(|_| self.more).map(|item| item.id(attribute, parse)).transpose()
    }

    pub(crate) fn records<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        self.items.iter().map(Item::record).collect()
    }
}

/// One request to one partition.
pub(crate) struct Query {
    pub(crate) index: Index,
    pub(crate) partition: String,
    /// A condition on the sort key, which it calls `#s`.
    pub(crate) sort: &'static str,
    pub(crate) values: Values,
    pub(crate) descending: bool,
    pub(crate) limit: usize,
    /// The last key of the request before.
    pub(crate) start: Option<Item>,
}

/// A condition on attributes that are not the queried key, with the values of its placeholders.
pub(crate) struct Filter {
    pub(crate) condition: String,
    pub(crate) values: Vec<(String, AttributeValue)>,
}

/// The answer to one [`Query`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct QueryAnswer {
    pub(crate) items: Vec<Item>,
    count: usize,
    /// The `start` of the next request, or `None` if the partition has no more.
    #[serde(rename = "LastEvaluatedKey")]
    pub(crate) last_key: Option<Item>,
}

/// Reads one partition of a list, a request at a time.
struct PartitionReader {
    next_query: Query,
    /// Items that have been read and are not yet in the page.
    buffer: VecDeque<Item>,
    is_exhausted: bool,
}

pub(crate) fn shards(prefix: &str) -> Vec<String> {
    (0..SHARDS).map(|shard| format!("{prefix}#{shard}")).collect()
}

/// Returns the partition key for an id. The id must end in a random byte, which picks the shard.
pub(crate) fn shard(prefix: std::fmt::Arguments<'_>, id: &[u8]) -> String {
    format!("{prefix}#{}", id.last().copied().unwrap_or_default() % SHARDS)
}

impl Store {
    /// Makes one request. A table is read consistently, but an index cannot be. Expired items are returned too.
    pub(crate) async fn query(&self, query: &Query) -> Result<QueryAnswer> {
        self.query_where(query, None).await
    }

    /// DynamoDB applies `filter` after the query's limit, so the answer can be empty and still have a last key.
    pub(crate) async fn query_where(&self, query: &Query, filter: Option<Filter>) -> Result<QueryAnswer> {
        self.send_query(self.query_request(query, filter)).await
    }

    /// Reads a table at half the price, but may miss the writes of the last second.
    pub(crate) async fn query_cheaply(&self, query: &Query) -> Result<QueryAnswer> {
        let mut request = self.query_request(query, None);
        request["ConsistentRead"] = false.into();
        self.send_query(request).await
    }

    /// Counts the items that the query finds, up to `most`. It sets the query's limit itself.
    pub(crate) async fn count(&self, mut query: Query, most: usize) -> Result<usize> {
        let mut counted = 0;
        loop {
            query.limit = MOST_COUNTED_IN_A_REQUEST.min(most - counted);
            let mut request = self.query_request(&query, None);
            request["Select"] = "COUNT".into();
            let answer = self.send_query(request).await?;
            counted += answer.count;
            query.start = answer.last_key;
            if query.start.is_none() || counted >= most {
                return Ok(counted);
            }
        }
    }

    fn query_request(&self, query: &Query, filter: Option<Filter>) -> Value {
        let values = query.values.iter().map(|(name, value)| (*name, value));
        let filter_values = filter.iter().flat_map(|filter| &filter.values).map(|(name, value)| (name.as_str(), value));
        let partition = text(&query.partition);
        let values: BTreeMap<_, _> = values.chain(filter_values).chain([(":p", &partition)]).collect();
        let mut request = json!({
            "TableName": self.table(query.index.table),
            "ConsistentRead": query.index.name.is_none(),
            "KeyConditionExpression": format!("{} = :p AND {}", query.index.partition, query.sort),
            "ExpressionAttributeNames": {"#s": query.index.sort},
            "ExpressionAttributeValues": values,
            "ScanIndexForward": !query.descending,
            "Limit": i32::try_from(query.limit).unwrap_or(i32::MAX),
        });
        if let Some(index) = query.index.name {
            request["IndexName"] = index.into();
        }
        if let Some(filter) = filter {
            request["FilterExpression"] = filter.condition.into();
        }
        if let Some(start) = &query.start {
            request["ExclusiveStartKey"] = json!(start);
        }
        request
    }

    async fn send_query(&self, request: Value) -> Result<QueryAnswer> {
        Ok(self.client.call("Query", &request).await?)
    }

    /// Reads `span` of each partition, and merges the items by their sort key. Expired items are returned too.
    pub(crate) async fn list(&self, index: Index, partitions: Vec<String>, span: Span<String>) -> Result<Found> {
        let limit = request_limit(span.limit, partitions.len());
        let readers =
            partitions.into_iter().map(|partition| PartitionReader::new(index, partition, &span, limit)).collect();
        self.merge(readers, span.limit, span.after.as_deref()).await
    }

    /// Returns the first `limit` items of several queries of an index that sorts by a number. It sets their limits
    /// itself.
    pub(crate) async fn merge_by_number(&self, queries: Vec<Query>, limit: usize) -> Result<Found> {
        // Items fall into the partitions at random, so one seldom holds over three standard deviations more than its share.
        let share = limit.div_ceil(queries.len().max(1));
        let each_limit = share + 3 * share.isqrt() + 1;
        let reader = |query| PartitionReader {
            next_query: Query { limit: each_limit, ..query },
            buffer: VecDeque::new(),
            is_exhausted: false,
        };
        self.merge(queries.into_iter().map(reader).collect(), limit, None).await
    }

    /// The item whose sort key is `cursor` is left out.
    async fn merge(&self, mut readers: Vec<PartitionReader>, limit: usize, cursor: Option<&str>) -> Result<Found> {
        let Some(&Query { index, descending, .. }) = readers.first().map(|reader| &reader.next_query) else {
            return Ok(Found { items: Vec::new(), more: false });
        };
        let mut items = Vec::new();
        let mut bytes = 0;
        loop {
            // Any partition could hold the next item, so each must have one in its buffer, or have no more.
            while readers.iter().any(PartitionReader::needs_refill) {
                let empty = readers.iter_mut().filter(|reader| reader.needs_refill());
                try_join_all(empty.map(|reader| self.refill(reader))).await?;
            }
            let Some(item) = take_next_item(&mut readers, index, descending) else {
                return Ok(Found { items, more: false });
            };
            if items.len() >= limit || bytes > MAX_PAGE_BYTES {
                return Ok(Found { items, more: true });
            }
            // `BETWEEN` includes its ends, so the last item of the page before is read again.
            let is_cursor = cursor == Some(item.text(index.sort));
            if !is_cursor {
                bytes += item.document().len();
                items.push(item);
            }
        }
    }

    async fn refill(&self, reader: &mut PartitionReader) -> Result<()> {
        let answer = self.query(&reader.next_query).await?;
        reader.buffer = answer.items.into();
        reader.is_exhausted = answer.last_key.is_none();
        reader.next_query.start = answer.last_key;
        Ok(())
    }
}

/// Returns how many items to ask one partition for. Each of several partitions is asked for a little more than its
/// share of the page, so that it seldom needs a second request.
fn request_limit(page_limit: usize, partitions: usize) -> usize {
    let share = page_limit.div_ceil(partitions);
    // Items fall into partitions at random, so a partition's part of a page varies by about the root of its share.
    let margin = if partitions > 1 { (share / 2).min(3 * share.isqrt()) + 2 } else { 0 };
    // One more item is for the cursor's own, and another shows whether the list goes on.
    share + margin + 2
}

/// Takes the buffered item that comes first in the list's order.
fn take_next_item(readers: &mut [PartitionReader], index: Index, descending: bool) -> Option<Item> {
    let first_keys = readers.iter().enumerate().filter_map(|(position, reader)| {
        let item = reader.buffer.front()?;
        // Only one of the two parts is there, since a sort key is either a number or text.
        let number = index.sorts_by_number.then(|| item.signed_number(index.sort));
        Some(((number, item.text(index.sort)), position))
    });
    let (_, position) = if descending { first_keys.max()? } else { first_keys.min()? };
    readers[position].buffer.pop_front()
}

impl PartitionReader {
    fn new(index: Index, partition: String, span: &Span<String>, limit: usize) -> Self {
        let mut low = span.low.as_deref().unwrap_or_default();
        let mut high = span.high.as_deref().unwrap_or_default();
        match span.after.as_deref() {
            Some(after) if span.descending => high = high.min(after),
            Some(after) => low = low.max(after),
            None => {}
        }
        let next_query = Query {
            index,
            partition,
            sort: "#s BETWEEN :low AND :high",
            values: vec![(":low", text(low)), (":high", text(high))],
            descending: span.descending,
            limit,
            start: None,
        };
        // DynamoDB refuses a range whose ends are the wrong way round, so an empty range is never asked for.
        Self { next_query, buffer: VecDeque::new(), is_exhausted: low > high }
    }

    fn needs_refill(&self) -> bool {
        self.buffer.is_empty() && !self.is_exhausted
    }
}
