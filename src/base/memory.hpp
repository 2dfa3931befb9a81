#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/units.hpp"

// How memory is charged. The program's operator new notes in each block which account was in force
// when it was made, and operator delete refunds that one. So no structure has to count its own
// bytes, and none can be left out.

namespace fifomux {

/// How near an account is to its limit. Each level stops more.
enum class Pressure : std::uint8_t {
  kNone,
  kHigh,   // from 5/8: sinks keep nothing more for its new series
  kTight,  // from 3/4: it gets no new keys, since those that it has still need room to grow
  kFull,   // at the limit: its bytes are discarded
  kOver,   // at 9/8: its allocations fail
};

/// The heap memory of one input, or of one zone. Copies are the same account, which lasts as long
/// as any block that was charged to it.
class MemoryAccount {
 public:
  struct State;

  /// No account: it is charged nothing, and is under no pressure.
  MemoryAccount() = default;
  static MemoryAccount open();
  /// What is charged to it is also charged to `zone`.
  static MemoryAccount open(const MemoryAccount& zone);

  MemoryAccount(const MemoryAccount& other);
  MemoryAccount& operator=(MemoryAccount other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~MemoryAccount();

  void set_limit(Bytes limit);
  [[nodiscard]] Bytes used() const;
  /// Its own or its zone's, whichever is higher.
  [[nodiscard]] Pressure pressure() const;
  [[nodiscard]] Pressure own_pressure() const;
  /// Whether its zone has used a greater share of its limit than it has.
  [[nodiscard]] bool zone_is_tighter() const;
  /// Whether any block is charged to it, or any other handle refers to it.
  [[nodiscard]] bool is_in_use() const { return used() > 1; }
  /// Whether, since the last call, malloc() has failed for this account, so that the program's
  /// emergency reserve was spent. It also tries to get a new reserve.
  bool take_exhaustion();

 private:
  friend class MemoryScope;

  State* state_ = nullptr;
};

/// While it lasts, this thread's allocations are charged to an account.
class MemoryScope {
 public:
  enum class Limit : bool {
    kLenient,   // for work that cannot be broken off
    kEnforced,  // an allocation that would reach Pressure::kOver throws std::bad_alloc
  };

  /// The account must outlive the scope.
  MemoryScope(const MemoryAccount& account, Limit limit) : MemoryScope(account.state_, limit) {}
  /// For what all inputs share.
  static MemoryScope uncharged() { return {nullptr, Limit::kLenient}; }
  /// Keeps the account that is in force.
  static MemoryScope lenient();

  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;
  ~MemoryScope();

 private:
  MemoryScope(MemoryAccount::State* account, Limit limit);

  MemoryAccount::State* outer_account_;
  Limit outer_limit_;
};

/// While it lasts, charges the account in force for memory that operator new did not charge to it.
class MemoryCharge {
 public:
  /// Throws std::bad_alloc where an allocation of that size would.
  explicit MemoryCharge(Bytes size);
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;
  ~MemoryCharge();

 private:
  MemoryAccount::State* account_;
  Bytes size_;
};

/// As realloc(), for a block of operator new, which stays with its account. Throws std::bad_alloc.
void* reallocate(void* block, std::size_t size);

}  // namespace fifomux
