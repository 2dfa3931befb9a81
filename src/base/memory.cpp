#include "base/memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace fifomux {

struct MemoryAccount::State {
  /// Also the reference count: each handle adds a byte, and so does each input of a zone. At zero
  /// the state is freed.
  std::atomic<Bytes> used = 1;
  Bytes limit = UINT64_MAX / 2;
  State* zone = nullptr;
  bool was_exhausted = false;
};

namespace {

using Account = MemoryAccount::State;

/// Stands just before each block.
struct alignas(__STDCPP_DEFAULT_NEW_ALIGNMENT__) BlockHeader {
  Account* account;
  std::size_t cost;
};
// What malloc() takes for its own header and for rounding up.
constexpr std::size_t kMallocOverhead = 16;
// The reserve is never touched, and so takes only address space.
constexpr std::size_t kReserveSize = 16 * kMiB;

thread_local Account* account_in_force = nullptr;
thread_local MemoryScope::Limit limit_in_force = MemoryScope::Limit::kLenient;
/// Freed when the system runs out of memory amid work that cannot be broken off.
std::atomic<void*> memory_reserve = nullptr;

Pressure pressure_of(const Account* account, Bytes more = 0) {
  if (account == nullptr) return Pressure::kNone;
  const Bytes used = account->used.load(std::memory_order_relaxed) + more;
  const Bytes eighth = account->limit / 8;
  if (used < 5 * eighth) return Pressure::kNone;
  if (used < 6 * eighth) return Pressure::kHigh;
  if (used < 8 * eighth) return Pressure::kTight;
  return used < 9 * eighth ? Pressure::kFull : Pressure::kOver;
}

Pressure joint_pressure(const Account* account, Bytes more = 0) {
  if (account == nullptr) return Pressure::kNone;
  return std::max(pressure_of(account, more), pressure_of(account->zone, more));
}

void charge(Account* account, Bytes cost) {
  for (; account != nullptr; account = account->zone) {
    account->used.fetch_add(cost, std::memory_order_relaxed);
  }
}

void release(Account* account, Bytes count) {
  while (account != nullptr && account->used.fetch_sub(count) == count) {
    std::free(std::exchange(account, account->zone));
    count = 1;
  }
}

void refund(Account* account, Bytes cost) {
  if (account == nullptr) return;
  if (account->zone != nullptr) account->zone->used.fetch_sub(cost, std::memory_order_relaxed);
  release(account, cost);
}

bool is_over_limit(const Account* account, Bytes more) {
  return limit_in_force == MemoryScope::Limit::kEnforced &&
         joint_pressure(account, more) == Pressure::kOver;
}

/// Returns null if the limit or the system forbids it.
template <typename Allocate>
void* obtain(Account* account, Bytes cost, Allocate allocate) {
  if (is_over_limit(account, cost)) return nullptr;
  void* memory = allocate();
  if (memory == nullptr && limit_in_force == MemoryScope::Limit::kLenient) [[unlikely]] {
    if (account != nullptr) account->was_exhausted = true;
    std::free(memory_reserve.exchange(nullptr));
    memory = allocate();
  }
  if (memory != nullptr) charge(account, cost);
  return memory;
}

BlockHeader* header_of(void* block) { return static_cast<BlockHeader*>(block) - 1; }

std::size_t room_for_header(std::align_val_t alignment) {
  return std::max(static_cast<std::size_t>(alignment), sizeof(BlockHeader));
}

void* new_block(std::size_t size, std::align_val_t alignment = {}) noexcept {
  if (size > SIZE_MAX / 2) return nullptr;
  const std::size_t room = room_for_header(alignment);
  const std::size_t cost = room + size + kMallocOverhead;
  void* memory = obtain(account_in_force, cost, [=] {
    return room == sizeof(BlockHeader) ? std::malloc(room + size)
                                       : std::aligned_alloc(room, (size / room + 2) * room);
  });
  if (memory == nullptr) return nullptr;
  void* block = static_cast<char*>(memory) + room;
  *header_of(block) = {account_in_force, cost};
  return block;
}

void delete_block(void* block, std::align_val_t alignment = {}) noexcept {
  if (block == nullptr) return;
  refund(header_of(block)->account, header_of(block)->cost);
  std::free(static_cast<char*>(block) - room_for_header(alignment));
}

void* or_throw(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

MemoryAccount MemoryAccount::open() { return open({}); }

MemoryAccount MemoryAccount::open(const MemoryAccount& zone) {
  MemoryAccount account;
  account.state_ = new (or_throw(std::malloc(sizeof(State)))) State{.zone = zone.state_};
  if (zone.state_ != nullptr) ++zone.state_->used;
  return account;
}

MemoryAccount::MemoryAccount(const MemoryAccount& other) : state_(other.state_) {
  if (state_ != nullptr) ++state_->used;
}

MemoryAccount::~MemoryAccount() { release(state_, 1); }

void MemoryAccount::set_limit(Bytes limit) { state_->limit = std::min(limit, UINT64_MAX / 2); }

Bytes MemoryAccount::used() const { return state_ != nullptr ? state_->used.load() : 0; }

Pressure MemoryAccount::pressure() const { return joint_pressure(state_); }

Pressure MemoryAccount::own_pressure() const { return pressure_of(state_); }

bool MemoryAccount::zone_is_tighter() const {
  const auto share = [](const State& state) {
    return static_cast<double>(state.used) / static_cast<double>(state.limit);
  };
  return state_ != nullptr && state_->zone != nullptr && share(*state_->zone) > share(*state_);
}

bool MemoryAccount::take_exhaustion() {
  if (memory_reserve == nullptr) memory_reserve = std::malloc(kReserveSize);
  return std::exchange(state_->was_exhausted, false);
}

MemoryScope::MemoryScope(MemoryAccount::State* account, Limit limit)
    : outer_account_(std::exchange(account_in_force, account)),
      outer_limit_(std::exchange(limit_in_force, limit)) {}

MemoryScope MemoryScope::lenient() { return {account_in_force, Limit::kLenient}; }

MemoryScope::~MemoryScope() {
  account_in_force = outer_account_;
  limit_in_force = outer_limit_;
}

MemoryCharge::MemoryCharge(Bytes size) : account_(account_in_force), size_(size) {
  if (is_over_limit(account_, size)) throw std::bad_alloc();
  charge(account_, size);
}

MemoryCharge::~MemoryCharge() { refund(account_, size_); }

void* reallocate(void* block, std::size_t size) {
  if (block == nullptr) return ::operator new(size);
  const BlockHeader old = *header_of(block);
  const std::size_t cost = sizeof old + size + kMallocOverhead;
  auto* header = static_cast<BlockHeader*>(or_throw(obtain(
      old.account, cost, [=] { return std::realloc(header_of(block), sizeof old + size); })));
  header->cost = cost;
  refund(old.account, old.cost);
  return header + 1;
}

}  // namespace fifomux

// Every form is replaced. The standard library's forms call each other, but a sanitizer's do not.

using fifomux::delete_block;
using fifomux::new_block;
using fifomux::or_throw;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

// clang-format off
// NOLINTBEGIN(readability-named-parameter,readability-inconsistent-declaration-parameter-name)
void* operator new(size_t n) { return or_throw(new_block(n)); }
void* operator new[](size_t n) { return or_throw(new_block(n)); }
void* operator new(size_t n, align_val_t a) { return or_throw(new_block(n, a)); }
void* operator new[](size_t n, align_val_t a) { return or_throw(new_block(n, a)); }
void* operator new(size_t n, const nothrow_t&) noexcept { return new_block(n); }
void* operator new[](size_t n, const nothrow_t&) noexcept { return new_block(n); }
void* operator new(size_t n, align_val_t a, const nothrow_t&) noexcept { return new_block(n, a); }
void* operator new[](size_t n, align_val_t a, const nothrow_t&) noexcept { return new_block(n, a); }

void operator delete(void* p) noexcept { delete_block(p); }
void operator delete[](void* p) noexcept { delete_block(p); }
void operator delete(void* p, size_t) noexcept { delete_block(p); }
void operator delete[](void* p, size_t) noexcept { delete_block(p); }
void operator delete(void* p, const nothrow_t&) noexcept { delete_block(p); }
void operator delete[](void* p, const nothrow_t&) noexcept { delete_block(p); }
void operator delete(void* p, align_val_t a) noexcept { delete_block(p, a); }
void operator delete[](void* p, align_val_t a) noexcept { delete_block(p, a); }
void operator delete(void* p, size_t, align_val_t a) noexcept { delete_block(p, a); }
void operator delete[](void* p, size_t, align_val_t a) noexcept { delete_block(p, a); }
void operator delete(void* p, align_val_t a, const nothrow_t&) noexcept { delete_block(p, a); }
void operator delete[](void* p, align_val_t a, const nothrow_t&) noexcept { delete_block(p, a); }
// NOLINTEND(readability-named-parameter,readability-inconsistent-declaration-parameter-name)
// clang-format on
