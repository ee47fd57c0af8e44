// The wire types. docs/protocol.md is the reference.

export type Role = "viewer" | "member" | "moderator" | "owner";

export type Permission =
  | "playlist.read"
  | "playlist.add"
  | "playlist.manage"
  | "playback.control"
  | "members.read"
  | "members.manage"
  | "chat.read"
  | "chat.send"
  | "chat.moderate"
  | "invites.manage"
  | "settings.manage";

export interface User {
  id: string;
  name: string;
}

export interface RoomSummary {
  id: string;
  name: string;
  status: "none" | "member" | "waiting" | "left" | "kicked" | "banned";
  password: boolean;
}

export interface Item {
  id: string;
  url: string;
  title: string;
  added_by: string;
}

export interface Playback {
  media: string | null;
  playing: boolean;
  position: number;
  rate: number;
  at: number;
  item: Item | null;
}

export interface Settings {
  name: string;
  join_policy: "invite" | "open";
  approval: boolean;
  max_members: number;
  role_permissions: Partial<Record<Role, Permission[]>>;
}

export interface Member extends User {
  role: Role;
}

export interface Invite {
  id: string;
  code: string;
  label: string | null;
  uses: number | null;
  used: number;
  expires_at: number | null;
  approval: boolean;
}

export interface ChatMessage {
  kind: "message";
  id: string;
  user: User;
  text: string;
  at: number;
}

/** Newer servers add kinds; skip those you do not know. */
export type ChatEvent = ChatMessage;

export interface Resources {
  playback: Playback;
  settings: Settings;
  me: { user: string; role: Role; permissions: Permission[] };
  playlist: { items: Item[] };
  members: { count: number; items: Member[] };
  presence: { count: number; items: { id: string }[] };
  invites: { items: Invite[] };
}

type Nothing = Record<string, never>;

export interface Commands {
  "playlist.add": { url: string; title?: string };
  "playlist.remove": { media: string };
  "playlist.move": { media: string; before: string | null };
  "playback.select": { media: string };
  "playback.play": { media: string };
  "playback.pause": { media: string };
  "playback.seek": { media: string; position: number };
  "playback.rate": { media: string; rate: number };
  "chat.send": { text: string };
  "invite.create": { uses?: number; expires_in?: number };
  "member.kick": { user: string };
  "member.ban": { user: string };
  "member.approve": { user: string };
  "member.role": { user: string; role: Role };
  "member.permissions": { user: string; grant: Permission[]; revoke: Permission[] };
  "member.leave": Nothing;
  "settings.update": { settings: Partial<Settings> };
  "room.delete": Nothing;
}

/** The results of the commands that have one. */
export interface Results {
  "playlist.add": { media: string };
  "chat.send": { id: string };
  "invite.create": { code: string; url: string };
}

export interface ErrorFrame {
  type: "error";
  id?: string;
  code: string;
  message: string;
  retryable: boolean;
}

export interface StateFrame {
  type: "state";
  resource: string;
  version: number;
  stream: string;
  data: unknown;
}

export interface EventFrame {
  type: "event";
  resource: string;
  seq: number;
  prev: number | null;
  stream: string;
  data: ChatEvent;
}

export type ServerFrame =
  | { type: "ack"; id: string; result: unknown }
  | ErrorFrame
  | StateFrame
  | EventFrame
  | { type: "reset"; resource: string }
  | { type: "ended"; resource: string; code: string };
