//! One connection. It makes progress only while its caller waits on it, so a slow reader of rows
//! slows the server down instead of filling memory.

use std::collections::HashMap;
use std::future::{Future, poll_fn};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config, SimpleQueryMessage, Statement};

use super::wait::wait;
use super::{PATIENCE, Server, ServerError};
use crate::store::sql::{Row, Sql, Value};
use crate::store::{Error, Result};

/// How many statements may be on their way at once.
const PIPELINE: usize = 256;

/// A migration, or a new index on a large table, is silent for as long as it takes.
const SCRIPT_PATIENCE: Duration = Duration::from_secs(3600);

/// The time-outs and keep-alives clear away what a lost replica leaves behind.
///
/// Every query of ours has an index that gives its rows in order. Statistics know nothing of a
/// new day, and would have the planner sort the whole day for each page, so it gets no choice.
const SETUP: &str = "
    SET lock_timeout = '2s';
    SET statement_timeout = 0;
    SET idle_in_transaction_session_timeout = '5min';
    SET tcp_keepalives_idle = 30;
    SET tcp_keepalives_interval = 10;
    SET tcp_keepalives_count = 3;
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_sort = off;
    SET jit = off";

pub struct Session {
    client: Client,
    link: Link,
    statements: HashMap<String, Statement>,
    /// The id of the schema that holds our tables. It is part of each lock's key, so that
    /// installations which share a database do not share locks.
    pub schema: u64,
}

/// The socket's side of a session. Dropping it closes the socket, which ends any transaction.
struct Link {
    connection: BoxFuture<'static, Result<(), tokio_postgres::Error>>,
    /// After any failure the server's state is unknown, so the session is not used again.
    failure: Option<Error>,
}

impl Link {
    fn wait<T>(
        &mut self,
        patience: Duration,
        reply: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let mut reply = pin!(reply);
        let exchange = poll_fn(|context| {
            if let Poll::Ready(reply) = reply.as_mut().poll(context) {
                return Poll::Ready(Ok(reply?));
            }
            std::task::ready!(self.connection.poll_unpin(context))?;
            Poll::Ready(Err(Error::unavailable("the connection is closed")))
        });
        wait(patience, exchange).inspect_err(|error| self.failure = Some(error.clone()))
    }
}

impl Session {
    pub fn connect(server: &Server) -> Result<Self> {
        server.try_hosts(|host| Self::log_in(server, host)?.set_up())
    }

    /// A session with one of `server`'s hosts. It is fit for work only after [`Session::set_up`].
    pub fn log_in(server: &Server, host: &Config) -> Result<Self> {
        let connecting = async { Ok(host.connect(server.tls.clone()).await?) };
        let (client, connection) = wait(PATIENCE, connecting)?;
        // Any other encoding would refuse some players' runs.
        if let Some(encoding) = connection.parameter("server_encoding")
            && !matches!(encoding, "UTF8" | "SQL_ASCII")
        {
            return Err(ServerError::Encoding(encoding.into()).into());
        }
        let link = Link { connection: connection.boxed(), failure: None };
        Ok(Self { client, link, statements: HashMap::new(), schema: 0 })
    }

    pub fn set_up(mut self) -> Result<Self> {
        self.command(SETUP)?;
        let query = "SELECT oid::bigint FROM pg_namespace WHERE nspname = current_schema()";
        self.schema = self.sql().one(query, &[], |row| row.get(0))?.ok_or(ServerError::NoSchema)?;
        Ok(self)
    }

    /// The id of the server's process that answers. Asking leaves nothing behind in that process.
    pub fn backend(&mut self) -> Result<Option<String>> {
        let reply =
            self.link.wait(PATIENCE, self.client.simple_query("SELECT pg_backend_pid()"))?;
        Ok(reply.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok()?.map(String::from),
            _ => None,
        }))
    }

    pub fn sql(&mut self) -> &mut dyn Sql {
        self
    }

    /// Runs statements that take no parameters, in one round trip.
    pub fn command(&mut self, sql: &str) -> Result<()> {
        self.link.wait(PATIENCE, self.client.batch_execute(sql))
    }

    /// As [`Session::command`], but `false` if a lock could not be had in time.
    pub fn try_command(&mut self, sql: &str) -> Result<bool> {
        let busy = Some(&SqlState::LOCK_NOT_AVAILABLE);
        let reply = self.client.batch_execute(sql).map(|reply| match reply {
            Err(error) if error.code() == busy => Ok(false),
            reply => reply.map(|()| true),
        });
        self.link.wait(PATIENCE, reply)
    }

    /// Whether a query gives any row.
    pub fn finds(&mut self, query: &str, params: &[Value<'_>]) -> Result<bool> {
        Ok(self.sql().one(query, params, |_| Ok(()))?.is_some())
    }

    pub fn is_usable(&self) -> bool {
        self.link.failure.is_none()
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.link.wait(PATIENCE, self.client.prepare(sql))?;
        self.statements.insert(sql.into(), statement.clone());
        Ok(statement)
    }
}

impl Sql for Session {
    fn script(&mut self, sql: &str) -> Result<()> {
        let dialect = [(" BLOB", " BYTEA"), (" INTEGER", " BIGINT"), (" WITHOUT ROWID", "")];
        let sql =
            dialect.iter().fold(sql.to_owned(), |sql, (theirs, ours)| sql.replace(theirs, ours));
        self.link.wait(SCRIPT_PATIENCE, self.client.batch_execute(&sql))
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let query = "SELECT FROM pg_tables
                     WHERE schemaname = current_schema() AND tablename = $1::text::name";
        self.finds(query, &[Value::Text(name)])
    }

    fn query_each(
        &mut self,
        sql: &str,
        sets: &[&[Value<'_>]],
        each: &mut dyn FnMut(usize, Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let statement = self.prepare(sql)?;
        let requests = sets.iter().map(|params| self.client.query_raw(&statement, *params));
        let mut replies = pin!(stream::iter(requests).buffered(PIPELINE));
        for position in 0..sets.len() {
            let rows = self.link.wait(PATIENCE, replies.try_next())?.expect("one for each set");
            let mut rows = pin!(rows);
            // `each` runs between waits, so it may block or use the store itself.
            while let Some(row) = self.link.wait(PATIENCE, rows.try_next())? {
                let values: Result<Vec<_>, _> = (0..row.len()).map(|i| row.try_get(i)).collect();
                each(position, Row(&values?))?;
            }
        }
        Ok(())
    }
}

type Conversion<T> = Result<T, Box<dyn std::error::Error + Sync + Send>>;

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Conversion<IsNull> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(n) => n.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Blob(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Conversion<Self> {
        match *kind {
            Type::INT8 => i64::from_sql(kind, raw).map(Self::Int),
            Type::INT4 => i32::from_sql(kind, raw).map(|n| Self::Int(n.into())),
            Type::TEXT => FromSql::from_sql(kind, raw).map(Self::Text),
            _ => Ok(Self::Blob(raw)),
        }
    }

    fn from_sql_null(_: &Type) -> Conversion<Self> {
        Ok(Self::Null)
    }

    fn accepts(kind: &Type) -> bool {
        matches!(*kind, Type::INT8 | Type::INT4 | Type::TEXT | Type::BYTEA)
    }
}
