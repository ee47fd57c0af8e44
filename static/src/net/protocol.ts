// Generated from the server's declarations by `make protocol`. Do not edit.

export type Account = {
  username: string;
  admin: boolean;
  guest_ids: Array<string>;
  sso: boolean;
};

export type AckFrame = {
  type: "ack";
  id: string;
  result: unknown;
};

export type AddItem = {
  url: string;
  title?: string | null;
};

export type AddItems = {
  items: Array<AddItem>;
};

export type Added = {
  media: string;
  warning: string | null;
};

export type AddedMany = {
  media: Array<string>;
  warning: string | null;
};

export type Allowed = {
  be_guest: boolean;
  sign_up: boolean;
  create_rooms: boolean;
};

export type AssEvent = {
  order: number;
  end: number;
  line: string;
};

export type AttendancePage = {
  count: number;
  items: Array<Attendee>;
  next: number | null;
};

export type AttendanceQuery = {
  since?: number;
  until?: number;
  offset?: number;
};

export type Attendee = {
  user: Person;
  first: number;
  last: number;
  seconds: number;
  visits: number;
};

export type AudioTrack = {
  stream: number;
  codec: string;
  channels: number;
  sample_rate: number;
  language: string | null;
  title: string | null;
  default: boolean;
};

export type AuditEntry = {
  seq: number;
  at: number;
  actor: Person;
  action: string;
  target: Person | null;
  details: Partial<Record<string, unknown>>;
  invite: InviteName | null;
  effects: Effects | null;
};

export type AuditPage = {
  items: Array<AuditEntry>;
  next: number | null;
};

export type AuditQuery = {
  before?: number;
  limit?: number;
};

export type AwayRoom = {
  id: string;
  name: string;
};

export type BlockList = {
  words: Array<string>;
  links: boolean;
};

export type BotItem = {
  id: string;
  name: string;
  role: Role;
  permissions: Array<Permission>;
  expires_at: number | null;
  maker: Person;
};

export type BotToken = {
  user: Person;
  token: string;
};

export type Bots = {
  items: Array<BotItem>;
};

export type Chapter = {
  start: number;
  title: string;
};

export type ChatDeletion = {
  kind: "deletion";
  message: string;
  at: number;
};

export type ChatEntry = {
  seq: number;
  data: ChatMessage | ChatNote | ChatDeletion | ChatTombstone;
};

export type ChatMessage = {
  kind: "message";
  id: string;
  user: Person;
  text: string;
  at: number;
  role?: "moderator" | "owner";
  bot?: boolean;
  mentions?: Array<string>;
  reply_to?: RepliedTo;
  media?: string;
};

export type ChatNote = {
  kind: "playback";
  id: string;
  user: Person;
  action: "pause" | "play" | "seek" | "select";
  position: number;
  at: number;
};

export type ChatPage = {
  items: Array<ChatEntry>;
  more: boolean;
};

export type ChatPageQuery = {
  before?: number | null;
  limit?: number;
};

export type ChatTombstone = {
  kind: "deleted";
  id: string;
  at: number;
};

export type Clear = {
  undoable?: boolean;
};

export type Code = "conflict" | "forbidden" | "full" | "internal" | "invalid" | "not_found" | "rate_limited" | "too_large" | "unauthenticated" | "unavailable";

export type CreatedPoll = {
  poll: string;
};

export type CreatedRoom = {
  room: RoomId;
  invite: InviteLink;
};

export type CurrentPoll = {
  poll: Poll | null;
};

export type DeleteMessage = {
  message: string;
};

export type DeleteSelf = {
  password?: string | null;
  delete_rooms?: boolean;
};

export type DoorRequest = {
  invite?: string | null;
  returning?: boolean;
};

export type Effects = {
  bots: Array<Person>;
  revoked: SomeInvites;
  guarded: SomeInvites;
  approval: boolean;
};

export type EndedFrame = {
  type: "ended";
  resource: string;
  code: "forbidden";
};

export type ErrorFrame = {
  type: "error";
  id?: string;
  code: Code;
  reason: string;
  params: Partial<Record<string, string | number>>;
  message: string;
  retryable: boolean;
};

export type EventFrame = {
  type: "event";
  resource: string;
  stream: string;
  seq: number;
  prev: number;
  data: unknown;
};

export type Explanation = {
  reason: string;
  params: Partial<Record<string, string | number>>;
  message: string;
};

export type ExportQuery = {
  since?: number;
  until?: number;
  zone?: string;
  headings?: string;
  deleted?: string;
};

export type Fields = Record<string, never>;

export type FileQuery = {
  edition?: string | null;
};

export type FilmInfo = {
  edition: string;
  duration: number;
  size: number;
  original: OriginalFile | null;
  hls: string;
  video: Picture | null;
  renditions: Array<Rendition>;
  audio: Array<AudioTrack>;
  chapters: Array<Chapter>;
};

export type FilmSubtitles = {
  tracks: Array<FilmTrack>;
  fonts: Array<string>;
  font_problems: Array<string>;
  font_warnings: Array<Explanation>;
};

export type FilmTrack = {
  id: string;
  kind: "pictures" | "text" | "unknown";
  window: number | null;
  language: string | null;
  title: string | null;
  default: boolean;
  forced: boolean;
};

export type ForPoll = {
  poll: string;
};

export type Hold = "empty" | "unplayable";

export type IceServer = {
  urls: Array<string>;
  username: string;
  credential: string;
};

export type ImportOptions = {
  preview?: boolean;
  id?: string | null;
};

export type Imported = {
  entries: Array<M3uEntry>;
  media: Array<string>;
  skipped: Array<SkippedLine>;
  skipped_count: number;
  warning: string | null;
  suspect_count: number;
};

export type InviteItem = {
  id: string;
  code: string;
  label: string;
  uses: number | null;
  used: number;
  expires_at: number | null;
  approval: boolean;
};

export type InviteLink = {
  id: string;
  code: string;
  url: string;
};

export type InviteName = {
  id: string;
  label: string;
};

export type InviteOffer = {
  invite?: string | null;
};

export type Invites = {
  items: Array<InviteItem>;
};

export type Item = {
  id: string;
  url: string;
  title: string;
  added_by: string;
  subtitles: Array<SubtitleTrack>;
  duration: number | null;
};

export type JoinPreview = {
  id: string;
  name: string;
  status: Status;
  password: boolean;
  shareable: boolean;
  may_join: boolean;
  outcome: Outcome | null;
  attendance: boolean;
  starts_at: number | null;
  invited_by: string | null;
  showing: Showing | null;
};

export type JoinRequest = {
  invite?: string | null;
  password?: string | null;
  id?: string | null;
  returning?: boolean;
};

export type Joined = {
  status: "member" | "waiting";
};

export type KeepAttendance = {
  keep: boolean;
};

export type LatestMessages = {
  items: Array<ChatMessage>;
};

export type LibraryFilm = {
  duration: number | null;
};

export type LibraryItem = {
  name: string;
  folder: string | null;
  url: string | null;
  title: string | null;
  duration: number | null;
  within: string | null;
};

export type LibraryListing = {
  items: Array<LibraryItem>;
  trail: Array<LibraryItem> | null;
  more: boolean | null;
};

export type LibraryQuery = {
  folder?: string;
  search?: string;
  deep?: boolean;
  details?: boolean;
};

export type ListedRoom = {
  id: string;
  name: string;
  members: number;
  password: boolean;
  approval: boolean;
  watching: number;
  showing: Showing | null;
};

export type ListedRooms = {
  items: Array<ListedRoom>;
};

export type M3uEntry = {
  url: string;
  title: string;
};

export type MasterQuery = {
  edition?: string | null;
  video?: string | null;
  audio?: number | null;
};

export type Me = {
  user: string;
  role: Role;
  permissions: Array<Permission>;
  muted: Mute | null;
  name: string;
};

export type MemberItem = {
  id: string;
  name: string;
  role: Role;
  bot: boolean;
  muted: boolean;
  mute?: Mute | null;
};

export type MemberRights = {
  status: Status;
  role: Role;
  grant: Array<Permission>;
  revoke: Array<Permission>;
  mute?: Mute;
  bot?: boolean;
};

export type Members = {
  count: number;
  items: Array<MemberItem>;
};

export type MessageSent = {
  id: string;
};

export type MoveItem = {
  media: string;
  before?: string | null;
};

export type Mute = {
  reason: MuteReason;
  until: number | null;
};

export type MuteReason = "muted" | "newcomer_approval" | "newcomer_wait" | "timeout";

export type MyRoom = {
  id: string;
  name: string;
  status: "member" | "waiting";
  role: Role;
  watching: number | null;
  showing: Showing | null;
};

export type MyRooms = {
  items: Array<MyRoom>;
  away: Array<AwayRoom>;
};

export type NeededParts = {
  part_size: number;
  received: number;
  next: Array<number>;
};

export type NewBot = {
  name: string;
  permissions: Array<Permission>;
  expires_in?: number | null;
};

export type NewCredentials = {
  username: string;
  password: string;
};

export type NewFile = {
  name: string;
  size: number;
  fingerprint: string;
};

export type NewFiles = {
  files: Array<NewFile>;
};

export type NewInvite = {
  uses?: number | null;
  expires_in?: number | null;
  label?: string;
  approval?: boolean;
};

export type NewName = {
  name: string;
};

export type NewPassword = {
  new_password: string;
};

export type NewPlayerKey = {
  key: string;
  id: string;
};

export type NewPoll = {
  question: string;
  answers: Array<string>;
  closes_at?: number | null;
};

export type NewRoom = {
  name: string;
  settings?: SettingsChange;
  id?: string | null;
  preset?: "everyone" | "hosts";
};

export type NewStart = {
  media: string;
  at: number;
};

export type Newcomer = {
  id: string;
  name: string;
  mute: Mute;
};

export type NewcomerSettings = {
  wait?: number;
  approval?: boolean;
};

export type Newcomers = {
  count: number;
  items: Array<Newcomer>;
};

export type Observe = {
  resource: string;
  version?: number | null;
  after?: number | null;
  stream?: string | null;
  patches?: boolean;
};

export type OneInvite = {
  invite: string;
};

export type OneUser = {
  user: string;
};

export type OperatorLogEntry = {
  seq: number;
  at: number;
  actor: Person | null;
  action: "allow-library" | "ban" | "close-room" | "create-account" | "create-admin" | "demote" | "deny-library" | "first-admin" | "group-demote" | "group-promote" | "hand-over" | "promote" | "reset-password" | "unban";
  user: Person | null;
  room: string | null;
};

export type OperatorLogPage = {
  items: Array<OperatorLogEntry>;
  next: number | null;
};

export type OperatorLogQuery = {
  before?: number;
  limit?: number;
};

export type OriginalFile = {
  url: string;
  type: string;
};

export type Outcome = "away" | "forgiven" | "turned_down" | "withdrew";

export type OwnAnswer = {
  poll: string | null;
  answer: number | null;
};

export type OwnSeat = {
  seat: string;
};

export type OwnVote = {
  media: string | null;
};

export type Pardon = {
  user: string;
  approve?: boolean;
};

export type PasswordChange = {
  new_password: string;
  password: string;
};

export type PastedText = {
  text: string;
};

export type PatchFrame = {
  type: "patch";
  resource: string;
  stream: string;
  base: number;
  version: number;
  patch: Array<PatchOperation>;
};

export type PatchOperation = {
  op: "add" | "move" | "remove" | "replace";
  path: string;
  value?: unknown;
  from?: string;
};

export type PeoplePage = {
  items: Array<PersonItem>;
  next: string | null;
};

export type PeopleQuery = {
  status?: "left" | "member" | "muted" | "removed" | "waiting";
  search?: string;
  after?: string | null;
  limit?: number;
};

export type Permission = "chat.moderate" | "chat.read" | "chat.send" | "invites.manage" | "members.manage" | "members.read" | "playback.control" | "playlist.add" | "playlist.manage" | "playlist.read" | "settings.manage" | "voice.talk";

export type Person = {
  id: string;
  name: string;
};

export type PersonItem = {
  id: string;
  name: string;
  role: Role;
  bot: boolean;
  muted: boolean;
  mute?: Mute | null;
  status: Status;
  outcome: Outcome | null;
  connected: boolean;
  since: number;
};

export type Picture = {
  codec: string;
  width: number;
  height: number;
  hdr: boolean;
};

export type PinNotice = {
  text: string;
};

export type Place = {
  position: number;
  duration: number | null;
  watched: boolean;
};

export type Places = {
  items: Partial<Record<string, Place>>;
};

export type Plan = {
  commands: Array<Planned>;
};

export type Planned = {
  type: string;
  fields: Partial<Record<string, unknown>>;
};

export type Play = {
  media: string;
  anyway?: boolean;
  expires?: number | null;
};

export type Playback = {
  media: string | null;
  playing: boolean;
  position: number;
  rate: number;
  at: number;
  item: Item | null;
  cue: number;
  wait: Wait | null;
  ended: boolean;
  repeat: Repeat;
  max_wait: number;
  hold: Hold | null;
  anyway: boolean;
  played_at: number;
};

export type PlaybackControl = {
  media: string;
  expires?: number | null;
};

export type PlaybackOptions = {
  repeat?: Repeat | null;
  max_wait?: number | null;
};

export type PlayerKey = {
  id: string;
  created_at: number;
};

export type PlayerKeys = {
  port: number | null;
  items: Array<PlayerKey>;
};

export type PlayerReport = {
  cue: number;
  status: PlayerStatus;
  duration?: number | null;
  live?: boolean;
  confirmed?: boolean;
  trouble?: Trouble | null;
  page?: string | null;
};

export type PlayerStatus = "loading" | "ready" | "unable";

export type Playlist = {
  items: Array<Item>;
};

export type Poll = {
  id: string;
  question: string;
  answers: Array<string>;
  votes: Array<number>;
  open: boolean;
  closes_at: number | null;
};

export type PollVote = {
  poll: string;
  answer: number | null;
};

export type Presence = {
  count: number;
  items: Array<Person>;
};

export type React = {
  reaction: "fire" | "laugh" | "like" | "love" | "sad" | "wow";
};

export type Reaction = {
  user: Person;
  reaction: "fire" | "laugh" | "like" | "love" | "sad" | "wow";
};

export type Readiness = {
  cue: number;
  players: number;
  ready: number;
  late: Array<Person>;
  troubled: number;
  troubles: Array<TroubledViewer>;
};

export type ReadyCheck = {
  cue: number;
};

export type Removal = {
  user: string;
  purge?: boolean;
  guard?: boolean;
};

export type RemoveItem = {
  media: string;
  undoable?: boolean;
};

export type RemoveSubtitles = {
  media: string;
  track: string;
};

export type Removed = {
  removal: string | null;
};

export type RenameItem = {
  media: string;
  title: string;
};

export type Rendition = {
  id: string;
  codec: string;
  width: number;
  height: number;
  bit_rate: number;
  transcoded: boolean;
  hdr: boolean;
};

export type Repeat = "all" | "off" | "one";

export type RepliedTo = {
  id: string;
  seq: number;
};

export type ResetFrame = {
  type: "reset";
  resource: string;
};

export type Restore = {
  removal: string;
};

export type Role = "member" | "moderator" | "owner" | "viewer";

export type RoomId = {
  id: string;
};

export type RoomRecord = {
  id: string;
  name: string;
  members: number;
  seen_at: number;
  owner: Person | null;
};

export type RoomRecords = {
  items: Array<RoomRecord>;
};

export type SameFile = {
  fingerprint: string;
};

export type Schedule = {
  start: Start | null;
};

export type SearchQuery = {
  search?: string;
  limit?: number;
};

export type SeatHeld = {
  seat: string;
  seats: Array<string>;
  ice_servers: Array<IceServer>;
};

export type Seek = {
  media: string;
  position: number;
  expires?: number | null;
};

export type SendMessage = {
  text: string;
  reply_to?: string;
  mentions?: Array<string>;
  media?: string;
};

export type Session = {
  user: Person | null;
  account: Account | null;
  may: Allowed;
  banned: boolean;
  library: "allowed" | "none" | "not_allowed";
  sso: SingleSignOn | null;
};

export type SetApproval = {
  invite: string;
  approval: boolean;
};

export type SetChatFilter = {
  words: Array<string>;
  links: boolean;
};

export type SetMuted = {
  user: string;
  muted?: boolean;
};

export type SetOverrides = {
  user: string;
  grant?: Array<Permission>;
  revoke?: Array<Permission>;
};

export type SetRate = {
  media: string;
  rate: number;
  expires?: number | null;
};

export type SetRole = {
  user: string;
  role: Role;
};

export type SetSlowMode = {
  seconds: number;
};

export type Settings = {
  name: string;
  join_policy: "invite" | "open";
  approval: boolean;
  listed: boolean;
  max_members: number;
  newcomer_role: Role;
  role_permissions: Partial<Record<Role, Array<Permission>>>;
  has_password: boolean;
  slow_mode: number;
  notice: string;
  newcomer_wait: number;
  newcomer_approval: boolean;
  poll: "closed" | "open" | null;
  starts_at: number | null;
  attendance: boolean;
};

export type SettingsChange = {
  name?: string;
  join_policy?: "invite" | "open";
  approval?: boolean;
  listed?: boolean;
  max_members?: number;
  newcomer_role?: "member" | "viewer";
  role_permissions?: Partial<Record<Role, Array<Permission>>>;
  password?: string | null;
  slow_mode?: number;
  newcomer_wait?: number;
  newcomer_approval?: boolean;
};

export type Setup = {
  secret: string;
  username?: string | null;
  password?: string | null;
};

export type Showing = {
  title: string;
  playing: boolean;
};

export type SignIn = {
  username: string;
  password: string;
  bring_rooms?: boolean;
};

export type SignalFrame = {
  type: "signal";
  resource: string;
  data: unknown;
};

export type SignedIn = {
  user: Person;
  token: string;
};

export type SingleSignOn = {
  label: string | null;
  only: boolean;
  guest: string | null;
};

export type SkipTally = {
  media: string | null;
  votes: number;
  needed: number;
};

export type SkipVote = {
  media: string;
  skip?: boolean;
};

export type SkippedLine = {
  line: number;
  text: string;
  reason: string;
  key: string;
  params: Partial<Record<string, string | number>>;
};

export type SomeInvites = {
  count: number;
  items: Array<InviteName>;
};

export type SomeUsers = {
  users: Array<string>;
};

export type SsoAttempt = {
  url: string;
  attempt: string;
};

export type SsoBeginning = {
  fresh?: boolean;
};

export type SsoCallback = {
  state: string;
  code: string;
  error: string;
  iss: string;
};

export type SsoReturn = {
  attempt: string;
  state: string;
  code?: string;
  error?: string;
  iss?: string;
};

export type SsoSignIn = {
  attempt: string;
  state: string;
  code?: string;
  error?: string;
  iss?: string;
  bring_rooms?: boolean;
};

export type Start = {
  at: number;
  media: string;
  title: string;
  problem: "host_gone" | "item_removed" | "missed" | null;
};

export type StartedUploads = {
  media: Array<string>;
};

export type StateFrame = {
  type: "state";
  resource: string;
  stream: string;
  version: number;
  data: unknown;
};

export type Status = "banned" | "kicked" | "left" | "member" | "none" | "waiting";

export type SubtitleExcerpt = {
  start: number;
  text: string;
};

export type SubtitleOptions = {
  encoding?: string | null;
};

export type SubtitlePreview = {
  encoding: string;
  cues: number;
  sample: Array<SubtitleExcerpt>;
  damaged_lines: number;
  problems: Array<string>;
  warnings: Array<Explanation>;
};

export type SubtitleText = {
  vtt: string;
  ass: string | null;
  events: Array<AssEvent>;
};

export type SubtitleTrack = {
  id: string;
  label: string;
  url: string;
};

export type SubtitleUpload = {
  encoding?: string | null;
  label?: string;
  id?: string | null;
};

export type SubtitleUploaders = {
  added_by: Partial<Record<string, string>>;
};

export type SubtitlesAdded = {
  id: string;
  url: string;
  encoding: string;
  cues: number;
  damaged_lines: number;
};

export type Timeout = {
  user: string;
  seconds: number;
};

export type Trouble = "background" | "buffering" | "format" | "no_copy" | "one_speed" | "other" | "other_file" | "refused" | "unreachable";

export type TroubledViewer = {
  id: string;
  name: string;
  trouble: Trouble;
};

export type Typing = {
  user: Person;
};

export type Unobserve = {
  resource: string;
};

export type UpdateSettings = {
  settings: SettingsChange;
};

export type UploadProgress = {
  media: string;
  name: string;
  size: number;
  received: number;
  status: "queued" | "sending" | "stalled";
};

export type UploadSize = {
  size?: number;
};

export type Uploads = {
  unfinished: Array<UploadProgress>;
};

export type UserRecord = {
  id: string;
  name: string;
  username: string | null;
  kind: "account" | "bot" | "guest";
  admin: boolean;
  library: boolean;
  banned: boolean;
  sso: boolean;
  seen_at: number;
  rooms: Array<string>;
};

export type UserRecords = {
  items: Array<UserRecord>;
};

export type VoiceCall = {
  seats: Array<VoiceSeat>;
};

export type VoiceSeat = {
  id: string;
  user: Person;
};

export type VoiceSetup = {
  seat: string;
  to: string;
  attempt: number;
  sdp: string;
  candidates?: Array<string>;
};

export type Wait = {
  kind: WaitKind;
  until: number;
};

export type WaitKind = "buffering" | "countdown" | "ready_check";

export type Waiting = {
  count: number;
  items: Array<WaitingItem>;
};

export type WaitingItem = {
  id: string;
  name: string;
  removed_before: boolean;
  turned_down: boolean;
};

export type Window = {
  window?: number;
};

export type Commands = {
  "attendance.erase": Fields;
  "attendance.keep": KeepAttendance;
  "bot.create": NewBot;
  "bot.revoke": OneUser;
  "chat.delete": DeleteMessage;
  "chat.filter": SetChatFilter;
  "chat.pin": PinNotice;
  "chat.react": React;
  "chat.send": SendMessage;
  "chat.slow_mode": SetSlowMode;
  "chat.typing": Fields;
  "invite.approval": SetApproval;
  "invite.create": NewInvite;
  "invite.revoke": OneInvite;
  "member.approve": OneUser;
  "member.ban": Removal;
  "member.kick": Removal;
  "member.leave": Fields;
  "member.mute": SetMuted;
  "member.permissions": SetOverrides;
  "member.role": SetRole;
  "member.timeout": Timeout;
  "member.unban": Pardon;
  "newcomers.configure": NewcomerSettings;
  "newcomers.release": SomeUsers;
  "playback.next": PlaybackControl;
  "playback.options": PlaybackOptions;
  "playback.pause": PlaybackControl;
  "playback.play": Play;
  "playback.previous": PlaybackControl;
  "playback.rate": SetRate;
  "playback.ready_check": PlaybackControl;
  "playback.seek": Seek;
  "playback.select": PlaybackControl;
  "playback.vote_skip": SkipVote;
  "player.close": Fields;
  "player.report": PlayerReport;
  "player_key.create": Fields;
  "playlist.add": AddItem;
  "playlist.add_many": AddItems;
  "playlist.clear": Clear;
  "playlist.move": MoveItem;
  "playlist.remove": RemoveItem;
  "playlist.rename": RenameItem;
  "playlist.restore": Restore;
  "playlist.shuffle": Fields;
  "poll.close": ForPoll;
  "poll.create": NewPoll;
  "poll.remove": ForPoll;
  "poll.vote": PollVote;
  "room.delete": Fields;
  "room.transfer": OneUser;
  "schedule.cancel": Fields;
  "schedule.set": NewStart;
  "settings.update": UpdateSettings;
  "subtitles.remove": RemoveSubtitles;
  "upload.start": NewFiles;
  "voice.join": Fields;
  "voice.leave": OwnSeat;
  "voice.signal": VoiceSetup;
  "voice.stay": OwnSeat;
};

export type Results = {
  "attendance.erase": Record<string, never>;
  "attendance.keep": Record<string, never>;
  "bot.create": BotToken;
  "bot.revoke": Record<string, never>;
  "chat.delete": Record<string, never>;
  "chat.filter": Record<string, never>;
  "chat.pin": Record<string, never>;
  "chat.react": Record<string, never>;
  "chat.send": MessageSent;
  "chat.slow_mode": Record<string, never>;
  "chat.typing": Record<string, never>;
  "invite.approval": Record<string, never>;
  "invite.create": InviteLink;
  "invite.revoke": Record<string, never>;
  "member.approve": Record<string, never>;
  "member.ban": Record<string, never>;
  "member.kick": Record<string, never>;
  "member.leave": Record<string, never>;
  "member.mute": Record<string, never>;
  "member.permissions": Record<string, never>;
  "member.role": Record<string, never>;
  "member.timeout": Record<string, never>;
  "member.unban": Record<string, never>;
  "newcomers.configure": Record<string, never>;
  "newcomers.release": Record<string, never>;
  "playback.next": Record<string, never>;
  "playback.options": Record<string, never>;
  "playback.pause": Record<string, never>;
  "playback.play": Record<string, never>;
  "playback.previous": Record<string, never>;
  "playback.rate": Record<string, never>;
  "playback.ready_check": ReadyCheck;
  "playback.seek": Record<string, never>;
  "playback.select": Record<string, never>;
  "playback.vote_skip": Record<string, never>;
  "player.close": Record<string, never>;
  "player.report": Record<string, never>;
  "player_key.create": NewPlayerKey;
  "playlist.add": Added;
  "playlist.add_many": AddedMany;
  "playlist.clear": Removed;
  "playlist.move": Record<string, never>;
  "playlist.remove": Removed;
  "playlist.rename": Record<string, never>;
  "playlist.restore": Record<string, never>;
  "playlist.shuffle": Record<string, never>;
  "poll.close": Record<string, never>;
  "poll.create": CreatedPoll;
  "poll.remove": Record<string, never>;
  "poll.vote": Record<string, never>;
  "room.delete": Record<string, never>;
  "room.transfer": Record<string, never>;
  "schedule.cancel": Record<string, never>;
  "schedule.set": Record<string, never>;
  "settings.update": Record<string, never>;
  "subtitles.remove": Record<string, never>;
  "upload.start": StartedUploads;
  "voice.join": SeatHeld;
  "voice.leave": Record<string, never>;
  "voice.signal": Record<string, never>;
  "voice.stay": SeatHeld;
};

export type Resources = {
  bots: Bots;
  chat_filter: BlockList;
  invites: Invites;
  me: Me;
  members: Members;
  newcomers: Newcomers;
  places: Places;
  playback: Playback;
  playlist: Playlist;
  poll: CurrentPoll;
  presence: Presence;
  readiness: Readiness;
  schedule: Schedule;
  settings: Settings;
  skips: SkipTally;
  uploads: Uploads;
  voice: VoiceCall;
  waiting: Waiting;
};

export type EventResources = {
  chat: ChatMessage | ChatNote | ChatDeletion | ChatTombstone;
};

export type SignalResources = {
  reactions: Reaction;
  typing: Typing;
  voice_setup: VoiceSetup;
};

export type Endpoints = {
  "POST /api/accounts": { input: { body: NewCredentials; }; reply: SignedIn; };
  "GET /api/admin/audit": { input: { query?: { before?: number; limit?: number; }; }; reply: OperatorLogPage; };
  "GET /api/admin/rooms": { input: { query?: { search?: string; limit?: number; }; }; reply: RoomRecords; };
  "DELETE /api/admin/rooms/{room}": { input: { room: string; }; reply: undefined; };
  "GET /api/admin/users": { input: { query?: { search?: string; limit?: number; }; }; reply: UserRecords; };
  "POST /api/admin/users": { input: { body: NewCredentials; }; reply: Person; };
  "PUT /api/admin/users/{user}/ban": { input: { user: string; }; reply: undefined; };
  "DELETE /api/admin/users/{user}/ban": { input: { user: string; }; reply: undefined; };
  "PUT /api/admin/users/{user}/library": { input: { user: string; }; reply: undefined; };
  "DELETE /api/admin/users/{user}/library": { input: { user: string; }; reply: undefined; };
  "PUT /api/admin/users/{user}/password": { input: { user: string; body: NewPassword; }; reply: undefined; };
  "GET /api/frames.schema.json": { input: Record<string, never>; reply: unknown; };
  "POST /api/guests": { input: { body: NewName; }; reply: SignedIn; };
  "GET /api/library": { input: { query?: { folder?: string; search?: string; deep?: boolean; details?: boolean; }; }; reply: LibraryListing; };
  "GET /api/library/{film}": { input: { film: string; }; reply: LibraryFilm; };
  "GET /api/library/{film}/thumbnail": { input: { film: string; }; reply: unknown; };
  "GET /api/openapi.json": { input: Record<string, never>; reply: unknown; };
  "DELETE /api/player-keys/{key}": { input: { key: string; }; reply: undefined; };
  "POST /api/rooms": { input: { body: NewRoom; }; reply: CreatedRoom; };
  "GET /api/rooms": { input: Record<string, never>; reply: ListedRooms; };
  "GET /api/rooms/{room}": { input: { room: string; query?: { invite?: string | null; }; }; reply: JoinPreview; };
  "GET /api/rooms/{room}/attendance": { input: { room: string; query?: { since?: number; until?: number; offset?: number; }; }; reply: AttendancePage; };
  "GET /api/rooms/{room}/attendance/csv": { input: { room: string; query?: { since?: number; until?: number; zone?: string; headings?: string; deleted?: string; }; }; reply: unknown; };
  "GET /api/rooms/{room}/audit": { input: { room: string; query?: { before?: number; limit?: number; }; }; reply: AuditPage; };
  "GET /api/rooms/{room}/bots": { input: { room: string; }; reply: { version: number; stream: string; data: Bots; }; };
  "GET /api/rooms/{room}/chat": { input: { room: string; }; reply: { version: number; stream: string; data: LatestMessages; }; };
  "GET /api/rooms/{room}/chat/history": { input: { room: string; query?: { before?: number | null; limit?: number; }; }; reply: ChatPage; };
  "GET /api/rooms/{room}/chat_filter": { input: { room: string; }; reply: { version: number; stream: string; data: BlockList; }; };
  "POST /api/rooms/{room}/commands": { input: { room: string; body: { type: "attendance.erase"; id: string; expires?: number | null; } | { type: "attendance.keep"; id: string; keep: boolean; expires?: number | null; } | { type: "bot.create"; id: string; name: string; permissions: Array<Permission>; expires_in?: number | null; expires?: number | null; } | { type: "bot.revoke"; id: string; user: string; expires?: number | null; } | { type: "chat.delete"; id: string; message: string; expires?: number | null; } | { type: "chat.filter"; id: string; words: Array<string>; links: boolean; expires?: number | null; } | { type: "chat.pin"; id: string; text: string; expires?: number | null; } | { type: "chat.react"; id: string; reaction: "fire" | "laugh" | "like" | "love" | "sad" | "wow"; } | { type: "chat.send"; id: string; text: string; reply_to?: string; mentions?: Array<string>; media?: string; expires?: number | null; } | { type: "chat.slow_mode"; id: string; seconds: number; expires?: number | null; } | { type: "chat.typing"; id: string; } | { type: "invite.approval"; id: string; invite: string; approval: boolean; expires?: number | null; } | { type: "invite.create"; id: string; uses?: number | null; expires_in?: number | null; label?: string; approval?: boolean; expires?: number | null; } | { type: "invite.revoke"; id: string; invite: string; expires?: number | null; } | { type: "member.approve"; id: string; user: string; expires?: number | null; } | { type: "member.ban"; id: string; user: string; purge?: boolean; guard?: boolean; expires?: number | null; } | { type: "member.kick"; id: string; user: string; purge?: boolean; guard?: boolean; expires?: number | null; } | { type: "member.leave"; id: string; expires?: number | null; } | { type: "member.mute"; id: string; user: string; muted?: boolean; expires?: number | null; } | { type: "member.permissions"; id: string; user: string; grant?: Array<Permission>; revoke?: Array<Permission>; expires?: number | null; } | { type: "member.role"; id: string; user: string; role: Role; expires?: number | null; } | { type: "member.timeout"; id: string; user: string; seconds: number; expires?: number | null; } | { type: "member.unban"; id: string; user: string; approve?: boolean; expires?: number | null; } | { type: "newcomers.configure"; id: string; wait?: number; approval?: boolean; expires?: number | null; } | { type: "newcomers.release"; id: string; users: Array<string>; expires?: number | null; } | { type: "playback.next"; id: string; media: string; expires?: number | null; } | { type: "playback.options"; id: string; repeat?: Repeat | null; max_wait?: number | null; expires?: number | null; } | { type: "playback.pause"; id: string; media: string; expires?: number | null; } | { type: "playback.play"; id: string; media: string; anyway?: boolean; expires?: number | null; } | { type: "playback.previous"; id: string; media: string; expires?: number | null; } | { type: "playback.rate"; id: string; media: string; rate: number; expires?: number | null; } | { type: "playback.ready_check"; id: string; media: string; expires?: number | null; } | { type: "playback.seek"; id: string; media: string; position: number; expires?: number | null; } | { type: "playback.select"; id: string; media: string; expires?: number | null; } | { type: "playback.vote_skip"; id: string; media: string; skip?: boolean; expires?: number | null; } | { type: "player.close"; id: string; } | { type: "player.report"; id: string; cue: number; status: PlayerStatus; duration?: number | null; live?: boolean; confirmed?: boolean; trouble?: Trouble | null; page?: string | null; } | { type: "player_key.create"; id: string; expires?: number | null; } | { type: "playlist.add"; id: string; url: string; title?: string | null; expires?: number | null; } | { type: "playlist.add_many"; id: string; items: Array<AddItem>; expires?: number | null; } | { type: "playlist.clear"; id: string; undoable?: boolean; expires?: number | null; } | { type: "playlist.move"; id: string; media: string; before?: string | null; expires?: number | null; } | { type: "playlist.remove"; id: string; media: string; undoable?: boolean; expires?: number | null; } | { type: "playlist.rename"; id: string; media: string; title: string; expires?: number | null; } | { type: "playlist.restore"; id: string; removal: string; expires?: number | null; } | { type: "playlist.shuffle"; id: string; expires?: number | null; } | { type: "poll.close"; id: string; poll: string; expires?: number | null; } | { type: "poll.create"; id: string; question: string; answers: Array<string>; closes_at?: number | null; expires?: number | null; } | { type: "poll.remove"; id: string; poll: string; expires?: number | null; } | { type: "poll.vote"; id: string; poll: string; answer: number | null; } | { type: "room.delete"; id: string; expires?: number | null; } | { type: "room.transfer"; id: string; user: string; expires?: number | null; } | { type: "schedule.cancel"; id: string; expires?: number | null; } | { type: "schedule.set"; id: string; media: string; at: number; expires?: number | null; } | { type: "settings.update"; id: string; settings: SettingsChange; expires?: number | null; } | { type: "subtitles.remove"; id: string; media: string; track: string; expires?: number | null; } | { type: "upload.start"; id: string; files: Array<NewFile>; expires?: number | null; } | { type: "voice.join"; id: string; expires?: number | null; } | { type: "voice.leave"; id: string; seat: string; expires?: number | null; } | { type: "voice.signal"; id: string; seat: string; to: string; attempt: number; sdp: string; candidates?: Array<string>; } | { type: "voice.stay"; id: string; seat: string; expires?: number | null; }; }; reply: { type: "ack"; id: string; result: Record<string, never> | BotToken | MessageSent | InviteLink | ReadyCheck | NewPlayerKey | Added | AddedMany | Removed | CreatedPoll | StartedUploads | SeatHeld; }; };
  "POST /api/rooms/{room}/door": { input: { room: string; body: DoorRequest; }; reply: JoinPreview; };
  "POST /api/rooms/{room}/effects": { input: { room: string; body: Plan; }; reply: Effects; };
  "GET /api/rooms/{room}/invites": { input: { room: string; }; reply: { version: number; stream: string; data: Invites; }; };
  "POST /api/rooms/{room}/join": { input: { room: string; body: JoinRequest; }; reply: Joined; };
  "DELETE /api/rooms/{room}/join": { input: { room: string; }; reply: undefined; };
  "GET /api/rooms/{room}/me": { input: { room: string; }; reply: { version: number; stream: string; data: Me; }; };
  "GET /api/rooms/{room}/media/{media}/file": { input: { room: string; media: string; query?: { edition?: string | null; }; }; reply: unknown; };
  "GET /api/rooms/{room}/media/{media}/film": { input: { room: string; media: string; }; reply: FilmInfo; };
  "GET /api/rooms/{room}/media/{media}/film/fonts/{font}": { input: { room: string; media: string; font: string; }; reply: unknown; };
  "GET /api/rooms/{room}/media/{media}/film/subtitles": { input: { room: string; media: string; }; reply: FilmSubtitles; };
  "GET /api/rooms/{room}/media/{media}/film/subtitles/{track}": { input: { room: string; media: string; track: string; query?: { window?: number; }; }; reply: SubtitleText; };
  "GET /api/rooms/{room}/media/{media}/hls/master.m3u8": { input: { room: string; media: string; query?: { edition?: string | null; video?: string | null; audio?: number | null; }; }; reply: unknown; };
  "GET /api/rooms/{room}/media/{media}/hls/{edition}/{rendition}/index.m3u8": { input: { room: string; media: string; edition: string; rendition: string; }; reply: unknown; };
  "GET /api/rooms/{room}/media/{media}/hls/{edition}/{rendition}/{piece}": { input: { room: string; media: string; edition: string; rendition: string; piece: string; }; reply: unknown; };
  "GET /api/rooms/{room}/media/{media}/link/{link}/{name}": { input: { room: string; media: string; link: string; name: string; }; reply: unknown; };
  "GET /api/rooms/{room}/media/{media}/subtitles": { input: { room: string; media: string; }; reply: SubtitleUploaders; };
  "POST /api/rooms/{room}/media/{media}/subtitles": { input: { room: string; media: string; body: Blob; query?: { encoding?: string | null; label?: string; id?: string | null; }; }; reply: SubtitlesAdded; };
  "POST /api/rooms/{room}/media/{media}/subtitles/preview": { input: { room: string; media: string; body: Blob; query?: { encoding?: string | null; }; }; reply: SubtitlePreview; };
  "GET /api/rooms/{room}/media/{media}/subtitles/{track}": { input: { room: string; media: string; track: string; }; reply: unknown; };
  "GET /api/rooms/{room}/media/{media}/subtitles/{track}/text": { input: { room: string; media: string; track: string; }; reply: SubtitleText; };
  "GET /api/rooms/{room}/media/{media}/thumbnail": { input: { room: string; media: string; }; reply: unknown; };
  "POST /api/rooms/{room}/media/{media}/upload": { input: { room: string; media: string; body: SameFile; }; reply: NeededParts; };
  "PUT /api/rooms/{room}/media/{media}/upload/{part}": { input: { room: string; media: string; part: string; body: Blob; }; reply: NeededParts; };
  "GET /api/rooms/{room}/members": { input: { room: string; }; reply: { version: number; stream: string; data: Members; }; };
  "GET /api/rooms/{room}/newcomers": { input: { room: string; }; reply: { version: number; stream: string; data: Newcomers; }; };
  "GET /api/rooms/{room}/people": { input: { room: string; query?: { status?: "left" | "member" | "muted" | "removed" | "waiting"; search?: string; after?: string | null; limit?: number; }; }; reply: PeoplePage; };
  "GET /api/rooms/{room}/people/{user}": { input: { room: string; user: string; }; reply: MemberRights; };
  "GET /api/rooms/{room}/places": { input: { room: string; }; reply: { version: number; stream: string; data: Places; }; };
  "GET /api/rooms/{room}/playback": { input: { room: string; }; reply: { version: number; stream: string; data: Playback; }; };
  "POST /api/rooms/{room}/player": { input: { room: string; body: PlayerReport; }; reply: undefined; };
  "GET /api/rooms/{room}/player-keys": { input: { room: string; }; reply: PlayerKeys; };
  "GET /api/rooms/{room}/playlist": { input: { room: string; }; reply: { version: number; stream: string; data: Playlist; }; };
  "POST /api/rooms/{room}/playlist/links": { input: { room: string; body: PastedText; }; reply: Imported; };
  "POST /api/rooms/{room}/playlist/m3u": { input: { room: string; body: Blob; query?: { preview?: boolean; id?: string | null; }; }; reply: Imported; };
  "GET /api/rooms/{room}/playlist/m3u": { input: { room: string; }; reply: unknown; };
  "GET /api/rooms/{room}/poll": { input: { room: string; }; reply: { version: number; stream: string; data: CurrentPoll; }; };
  "GET /api/rooms/{room}/poll/own": { input: { room: string; }; reply: OwnAnswer; };
  "GET /api/rooms/{room}/presence": { input: { room: string; }; reply: { version: number; stream: string; data: Presence; }; };
  "GET /api/rooms/{room}/readiness": { input: { room: string; }; reply: { version: number; stream: string; data: Readiness; }; };
  "GET /api/rooms/{room}/schedule": { input: { room: string; }; reply: { version: number; stream: string; data: Schedule; }; };
  "GET /api/rooms/{room}/schedule/ics": { input: { room: string; }; reply: unknown; };
  "GET /api/rooms/{room}/settings": { input: { room: string; }; reply: { version: number; stream: string; data: Settings; }; };
  "GET /api/rooms/{room}/skips": { input: { room: string; }; reply: { version: number; stream: string; data: SkipTally; }; };
  "GET /api/rooms/{room}/skips/own": { input: { room: string; }; reply: OwnVote; };
  "GET /api/rooms/{room}/uploads": { input: { room: string; }; reply: { version: number; stream: string; data: Uploads; }; };
  "GET /api/rooms/{room}/uploads/check": { input: { room: string; query?: { size?: number; }; }; reply: undefined; };
  "GET /api/rooms/{room}/voice": { input: { room: string; }; reply: { version: number; stream: string; data: VoiceCall; }; };
  "GET /api/rooms/{room}/waiting": { input: { room: string; }; reply: { version: number; stream: string; data: Waiting; }; };
  "GET /api/rooms/{room}/ws": { input: { room: string; }; reply: undefined; };
  "POST /api/sessions": { input: { body: SignIn; }; reply: SignedIn; };
  "DELETE /api/sessions": { input: Record<string, never>; reply: undefined; };
  "GET /api/sessions/current": { input: Record<string, never>; reply: Session; };
  "DELETE /api/sessions/current": { input: Record<string, never>; reply: undefined; };
  "PUT /api/sessions/current/cookie": { input: Record<string, never>; reply: undefined; };
  "POST /api/setup": { input: { body: Setup; }; reply: SignedIn; };
  "POST /api/sso/attempts": { input: { body: SsoBeginning; }; reply: SsoAttempt; };
  "GET /api/sso/callback": { input: { query: { state: string; code: string; error: string; iss: string; }; }; reply: undefined; };
  "POST /api/sso/confirmations": { input: { body: SsoReturn; }; reply: undefined; };
  "POST /api/sso/logout": { input: { body: Blob; }; reply: undefined; };
  "POST /api/sso/sessions": { input: { body: SsoSignIn; }; reply: SignedIn; };
  "PATCH /api/users/me": { input: { body: NewName; }; reply: Person; };
  "DELETE /api/users/me": { input: { body: DeleteSelf; }; reply: undefined; };
  "PUT /api/users/me/password": { input: { body: PasswordChange; }; reply: undefined; };
  "GET /api/users/me/rooms": { input: Record<string, never>; reply: MyRooms; };
  "GET /healthz": { input: Record<string, never>; reply: undefined; };
  "GET /readyz": { input: Record<string, never>; reply: undefined; };
};

export type ServerFrame = AckFrame | ErrorFrame | StateFrame | PatchFrame | EventFrame | SignalFrame | ResetFrame | EndedFrame;
