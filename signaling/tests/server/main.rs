//! Tests against a bound server with its real SFU and database. The node's side of the link is
//! played by the test. Storage tests also need Postgres: run them under `scripts/with-postgres`.

mod agents;
mod api;
mod audit;
mod control;
mod control_storage;
mod external;
mod fleet_storage;
mod guards;
mod journal_storage;
mod link;
mod people;
mod people_storage;
mod recordings;
mod recordings_storage;
mod runs;
mod sessions;
mod sign_in;
mod storage;
mod support;
mod teach;
mod teach_messages;
mod teach_model;
mod teach_storage;
mod tunnel;
mod viewers;
mod webhooks_storage;
