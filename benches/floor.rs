//! The bare relay: it drops strangers, commits each batch, calls the model, commits the reply and sends it.
//! It has no policy, history, audit or outbox, so no gateway that commits as often can beat it.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};
use tokio::sync::Mutex;

use crate::firehose::TOKEN;

pub(crate) const MODE: &str = "--be-the-relay";
const SCHEMA: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, text TEXT, reply TEXT)";

#[derive(Deserialize)]
struct Batch {
    result: Vec<Update>,
}

#[derive(Deserialize)]
struct Update {
    update_id: i64,
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    chat: Chat,
    text: String,
}

#[derive(Deserialize)]
struct Chat {
    id: i64,
}

pub(crate) async fn relay(url: &str) {
    let mut store = crate::world::connect_to_sqlite("relay.db").await;
    sqlx::raw_sql(SCHEMA).execute(&mut store).await.unwrap();
    let store = Arc::new(Mutex::new(store));
    let http =
        reqwest::Client::builder().tls_backend_preconfigured((*crate::standins::client_tls()).clone()).build().unwrap();

    let mut offset = 0;
    loop {
        let poll = http.post(format!("{url}/bot{TOKEN}/getUpdates")).json(&json!({"offset": offset, "timeout": 25}));
        let Batch { result: mut updates } = poll.send().await.unwrap().json().await.unwrap();
        offset = updates.last().map_or(offset, |update| update.update_id + 1);
        updates.retain(|update| update.message.chat.id > 0);
        if !updates.is_empty() {
            let rows = updates.iter().map(|update| (update.update_id, update.message.text.clone())).collect();
            commit(&store, "INSERT INTO messages (id, text) VALUES (?1, ?2)", rows).await;
        }
        for Update { update_id, message } in updates {
            let (http, store, url) = (http.clone(), store.clone(), url.to_owned());
            tokio::spawn(async move {
                let prompt = json!({"model": "standin", "messages": [{"role": "user", "content": message.text}]});
                let answer = http.post(format!("{url}/v1/chat/completions")).json(&prompt).send().await.unwrap();
                let answer: Value = answer.json().await.unwrap();
                let reply = answer["choices"][0]["message"]["content"].as_str().unwrap();
                commit(&store, "UPDATE messages SET reply = ?2 WHERE id = ?1", vec![(update_id, reply.to_owned())])
                    .await;
                let send = http
                    .post(format!("{url}/bot{TOKEN}/sendMessage"))
                    .json(&json!({"chat_id": message.chat.id, "text": reply}));
                send.send().await.unwrap().bytes().await.unwrap();
            });
        }
    }
}

async fn commit(store: &Mutex<SqliteConnection>, sql: &'static str, rows: Vec<(i64, String)>) {
    let mut store = store.lock().await;
    let mut tx = store.begin().await.unwrap();
    for (id, text) in rows {
        sqlx::query(sql).bind(id).bind(text).execute(&mut *tx).await.unwrap();
    }
    tx.commit().await.unwrap();
}
